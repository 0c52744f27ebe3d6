/* The beginning and the end of an attempt, as far as they are the same for every workload. */
#pragma once

#include "engine/state.h"
#include "model/attempt_input_folders.h"

/* Starts the next attempt of a pending task on a worker that has a free slot. */
void attempt_begin(struct engine *engine, struct task *task, struct worker *worker, int64_t now_ms);

/* Returns the folders that the task's running attempt is given, and their places. */
struct attempt_inputs attempt_list_inputs(const struct engine *engine, const struct task *task);

/* Ends the task's running attempt, and lets the workload decide what becomes of the task. */
void attempt_end(struct engine *engine, struct task *task, const struct ending *ending,
                 int64_t now_ms);

/* Charges a failure against the task's retries, and sets the pause before its next attempt. */
void attempt_back_off(struct task *task, int64_t now_ms);

/* Moves the task to `state` and records the end of its attempt. `reason` may be NULL. */
void attempt_conclude(struct engine *engine, struct task *task, enum task_state state,
                      const char *reason, int64_t now_ms);

/* Gives a task that has succeeded or was pruned its value, and updates the run's best task. */
void attempt_record_result(struct engine *engine, struct task *task);

/* Charges a failure for an ending that was taken for an interruption, but turned out to be the
 * task's own doing. The task may be running again by now, so if this uses up its retries, it fails
 * at its next interruption. */
void attempt_charge_late(struct engine *engine, int64_t task);
