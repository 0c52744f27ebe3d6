/* The output of every rank but rank 0. It is added to the attempt's log in whole lines, each marked
 * with its rank, and is never read for metrics. */
#pragma once

#include "engine/state.h"

/* Takes output of the task's current attempt. Any part that was received before is ignored. */
void rank_logs_output(struct engine *engine, struct task *task, int64_t rank,
                      const struct output *output);

/* Call when the rank has ended, to log a last line that has no newline. */
void rank_logs_end(struct engine *engine, struct task *task, int64_t rank);

/* Acknowledges the ranks' output every few seconds, and returns when it next needs a call. Their
 * offsets are not stored, so a new coordinator logs again whatever was not acknowledged. */
int64_t rank_logs_acknowledge(struct engine *engine, struct task *task, int64_t now_ms);
