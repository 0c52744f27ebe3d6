/* The keys `metrics` and `require`, which say more than `metric` about which trials are good. */
#pragma once

#include "metric/parse/reader.h"
#include "spec/value_type.h"

extern const struct value_type type_method;     /* enum spec_method; `custom` needs `metrics` */
extern const struct value_type type_objectives; /* struct spec_objectives */
extern const struct value_type type_require;    /* const struct expr * */

/* Makes `metric` and `objectives` agree, whichever of the two keys the file has, and refuses the
 * keys that need a single objective. Fails with ERR_INVALID. */
MUST_CHECK int objectives_resolve(struct spec *spec, struct error *err);

/* Gives new rules that look for every metric that the spec names. Fails as metric_rules_new() does.
 */
MUST_CHECK int objectives_new_metric_rules(const struct spec *spec, struct metric_rules **out,
                                           struct error *err);

/* Appends the names of those metrics, with a newline between each two. */
void objectives_add_names(const struct spec *spec, struct buf *out);
