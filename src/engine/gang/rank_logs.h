/* What the ranks after the first print. It joins the attempt's log in whole lines, each marked with
 * its rank, and is never read for metrics. */
#pragma once

#include "engine/state.h"

/* Takes output of the task's current attempt. A part that came before is ignored. */
void rank_logs_output(struct engine *engine, struct task *task, int64_t rank,
                      const struct output *output);

/* The rank has ended, so a last line needs no newline. */
void rank_logs_end(struct engine *engine, struct task *task, int64_t rank);

/* How far each rank has got is not stored, so a new coordinator logs again whatever had no receipt.
 * This sends those every few seconds, and returns when it next wants a call. */
int64_t rank_logs_acknowledge(struct engine *engine, struct task *task, int64_t now_ms);
