/* The keys that steer a sweep: where it starts, which trials it stops, and when it ends. */
#pragma once

#include "spec/value_type.h"

#define SWEEP_CONTROLS_ADD_METRIC "add metric.name (--minimize NAME or --maximize NAME)"

extern const struct form form_try_first; /* json_t * */

/* Call it once the kind is known. ERR_INVALID if those keys do not go with the rest. */
MUST_CHECK int sweep_controls_settle(struct spec *spec, struct error *err);

/* The key of `budget` of which a run has used all, or NULL. */
const char *sweep_controls_spent_budget(const struct spec_budget *budget, struct spec_budget used);
