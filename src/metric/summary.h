/* A task's metrics by name, as results show them. Each function returns a new JSON object, in which
 * a value that is not finite is null. A name that occurs for several splits is also there with the
 * word for each, as in "val loss". */
#pragma once

#include "base/json.h"
#include "metric/series.h"

#define SUMMARY_MAX_NAMES 256

/* The latest value of each name, from a file or the logger if one has it. Of too many, those that
 * came just once and earliest are left out.
 */
json_t *summary_last(const struct journal *journal);

/* The values that belong with one report of the series. */
json_t *summary_at(const struct journal *journal, const struct series *series, size_t index);

/* Adds up to `most` names that are like `name`, each with a line that has it. False if none is. */
bool summary_add_nearest(const struct journal *journal, const char *name, size_t most,
                         struct buf *out);
