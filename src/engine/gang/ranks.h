/* An attempt that runs on every worker of a gang. It is over once each rank has ended, and if one
 * fails or is lost, the others are told to stop.
 *
 * No ending gets its receipt before then, so the agents tell a new coordinator all that is kept
 * here. Only rank 0 reports, and only its files are kept. */
#pragma once

#include "engine/state.h"

/* Call as an attempt begins on a gang. */
void ranks_begin(struct engine *engine, struct task *task);

/* For a new coordinator, once the workers have their ranks. */
void ranks_restore(struct engine *engine, int64_t now_ms);

/* The task that this worker's gang is running; NULL if there is none, or no gang. */
struct task *ranks_task(const struct engine *engine, const struct worker *worker);

/* These are news of one rank of the task's current attempt. */
void ranks_on_hello(struct task *task, const struct worker *worker, bool holds_attempt);
void ranks_on_leaving(struct task *task, const struct worker *worker);
void ranks_on_ending(struct engine *engine, struct task *task, int64_t rank,
                     const struct ending *ending, int64_t now_ms);

/* Sends the orders that are due. `grace_ms` is NEVER_MS unless the task is to stop. Returns when it
 * next wants a call. */
int64_t ranks_schedule(struct engine *engine, struct task *task, int64_t grace_ms, int64_t now_ms);

/* Adds which rank a task is waiting for. False if none is. */
bool ranks_explain(const struct engine *engine, int64_t now_ms, struct buf *out);
