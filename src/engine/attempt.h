/* How an attempt begins, and what its ending means for the task. */
#pragma once

#include "engine/state.h"

#define MAX_INTERRUPTIONS 20

void attempt_begin(struct engine *engine, struct task *task, struct worker *worker, int64_t now_ms);

/* The ending must be that of the task's running attempt. */
void attempt_end(struct engine *engine, struct task *task, const struct ending *ending,
                 int64_t now_ms);

/* Two steps of that. The first charges a failure, and sets the pause before the next attempt. The
 * second puts the ending on record; `reason` may be NULL. */
void attempt_back_off(struct task *task, int64_t now_ms);
void attempt_conclude(struct engine *engine, struct task *task, enum task_state state,
                      const char *reason, int64_t now_ms);

/* A third, for a task that has succeeded or is pruned: gives it its value, which may be the best.
 */
void attempt_keep_result(struct engine *engine, struct task *task);

/* What passed for an interruption has turned out to be the task's own doing. It may be running
 * again by now, so if that uses up its retries, it fails at its next interruption. */
void attempt_charge_late(struct engine *engine, int64_t task);
