/* Text for people about a metric: where it is read from, and what its steps count. */
#pragma once

#include "coordinator/api_types/curves_reply.h"

/* Adds text such as "lines like: epoch 1 val_acc=0.5" or "the file logs/metrics.csv". */
void metric_text_add_source(struct buf *out, const struct metric_source *source);

/* Returns what the steps count, such as "epoch" or "report". */
const char *metric_text_step(const struct curves_reply *reply, const struct run_status *status);

/* Returns the word for `step` that follows "best" or "last", where a report is called a step. */
const char *metric_text_step_label(const char *step);

/* If the run waits for the user to choose the lines that give its metric, adds each kind of line
 * with the command that picks it, and returns true. */
bool metric_text_add_candidates(struct buf *out, const struct run_status *status);
