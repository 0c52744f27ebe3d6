/* Summarises all of a task's metrics by name, as `results` shows them. In the JSON objects, which
 * the caller owns, a value that is not finite is null. A name that occurs for several splits also
 * appears with the word for each split, as in "val loss". */
#pragma once

#include "base/json.h"
#include "metric/series.h"

#define SUMMARY_MAX_NAMES 256

/* Returns the last value of each name, preferring a file's or the logger's to a printed one. If
 * there are too many names, the earliest of those that occurred only once are left out. */
json_t *summary_last(const struct journal *journal);

/* Returns the values of the same epoch or step as the report at `index`. */
json_t *summary_at(const struct journal *journal, const struct series *series, size_t index);

/* Appends up to `limit` names that resemble `name`, each with a sample line. Returns false if there
 * are none. */
bool summary_add_nearest(const struct journal *journal, const char *name, size_t limit,
                         struct buf *out);
