/* The keys `metrics` and `require`, which say more than `metric` about which trials are good. */
#pragma once

#include "spec/value_type.h"

extern const struct value_type type_method;     /* enum spec_method; `custom` needs `metrics` */
extern const struct value_type type_objectives; /* struct spec_objectives */
extern const struct value_type type_require;    /* const struct expr * */

/* Makes `metric` and `objectives` agree, whichever of the two keys the file has, and refuses the
 * keys that need a single objective. Fails with ERR_INVALID. */
MUST_CHECK int objectives_resolve(struct spec *spec, struct error *err);
