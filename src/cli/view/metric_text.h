/* Where a metric is read from, in words. */
#pragma once

#include "base/json.h"

/* "lines like: epoch 1 val_acc=0.5", "the file logs/metrics.csv", or what the script logs. `source`
 * is as in a status's "metric". */
void metric_source_add(struct buf *out, const json_t *source);

/* What the steps count, such as "epoch" or "report". `answer` is that of "curves". */
const char *metric_source_step(const json_t *answer, const json_t *status);

/* The same after "best" or "last", where a count of reports is called a step. */
const char *metric_source_step_label(const char *step);

/* Adds each kind of line that could be the run's metric, with the command that picks it. Returns
 * false, and adds nothing, unless the run waits for that choice. */
bool metric_source_add_candidates(struct buf *out, const json_t *status);
