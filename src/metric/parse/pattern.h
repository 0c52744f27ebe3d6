/* The user's own regular expression, for lines that the built-in forms cannot read. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "metric/parse/line_values.h"

struct metric_pattern;

/* ERR_INVALID if `source` does not compile. */
MUST_CHECK int metric_pattern_new(const char *source, struct metric_pattern **out,
                                  struct error *err);

void metric_pattern_free(struct metric_pattern *pattern);

/* True for the names of its groups, or for the wanted metric if it has no named group. */
bool metric_pattern_gives(const struct metric_pattern *pattern, const char *name,
                          struct wanted wanted);

/* Removes from `findings` the names that are the pattern's to give. Then adds what it matches on
 * `line`. It gives up on a line after work in proportion to the line's length. */
void metric_pattern_scan(const struct metric_pattern *pattern, struct span line,
                         struct line_values *values_found);
