/* An attempt that runs on every worker of a gang. It is over once each rank has ended. If one rank
 * fails or is lost, the others are told to stop. Only rank 0 reports metrics and keeps files.
 *
 * No rank's ending is acknowledged before the attempt is over, so this state need not be stored:
 * the agents send it again to a new coordinator. */
#pragma once

#include "engine/state.h"

/* Call as an attempt begins on a gang. */
void ranks_begin(struct engine *engine, struct task *task);

/* Rebuilds the state of the running attempts for a new coordinator, after gang_restore(). */
void ranks_restore(struct engine *engine, int64_t now_ms);

/* Returns the task that the worker's gang is running, or NULL if there is no such task or gang. */
struct task *ranks_task(const struct engine *engine, const struct worker *worker);

/* Each takes an event from one rank of the task's current attempt. */
void ranks_on_hello(struct task *task, const struct worker *worker, bool holds_attempt);
void ranks_on_leaving(struct task *task, const struct worker *worker);
void ranks_on_ending(struct engine *engine, struct task *task, int64_t rank,
                     const struct ending *ending, int64_t now_ms);

/* Adds the assignments, cancellations and acks that are due. `grace_ms` is NEVER_MS unless the task
 * is to stop. Returns when it next needs a call. */
int64_t ranks_schedule(struct engine *engine, struct task *task, int64_t grace_ms, int64_t now_ms);

/* Adds which rank a task is waiting for. Returns false if no task is. */
bool ranks_explain(const struct engine *engine, int64_t now_ms, struct buf *out);
