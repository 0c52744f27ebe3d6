/* `metric.pattern`: the user's regular expression for lines that the other parsers cannot read. */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "metric/parse/line_value_list.h"

struct metric_pattern;

/* Compiles a PCRE2 pattern. Fails with ERR_INVALID, and the offset, if it is malformed. */
MUST_CHECK int metric_pattern_new(const char *source, struct metric_pattern **out,
                                  struct error *err);

void metric_pattern_free(struct metric_pattern *pattern);

/* True if the pattern is the source of `name`: either a group has that name, or the pattern has no
 * named groups and `name` is the wanted metric. */
bool metric_pattern_defines(const struct metric_pattern *pattern, const char *name,
                            struct wanted_names wanted);

/* Removes the names that the pattern defines from `values`, then adds its matches on `line`. It
 * gives up on a line after an amount of work proportional to the line's length. */
void metric_pattern_scan(const struct metric_pattern *pattern, struct span line,
                         struct line_values *values);
