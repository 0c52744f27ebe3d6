/* The keys `try_first`, `warm_start`, `early_terminate` and `budget`. */
#pragma once

#include "spec/value_type.h"

#define SWEEP_CONTROLS_ADD_METRIC "add metric.name (--minimize NAME or --maximize NAME)"

extern const struct value_type type_try_first; /* json_t * */
extern const struct value_type type_max_iter;  /* int64_t, or else `stopping.max_iter_parameter` */

/* Checks these keys against the rest, once the spec's kind is known. Fails with ERR_INVALID. */
MUST_CHECK int sweep_controls_resolve(struct spec *spec, struct error *err);

/* Returns the key of `budget` that the run has used up, or NULL. */
const char *sweep_controls_spent_budget(const struct spec_budget *budget, struct spec_budget used);
