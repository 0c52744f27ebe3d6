/* A service's tasks. Each worker has one, of the worker's own revision, for as long as it lives. */
#pragma once

#include "engine/state.h"

/* Starts those that are due, and ends those that wait for a worker that has gone. Returns when the
 * next is due. */
int64_t replica_start_due(struct engine *engine, int64_t now_ms);

/* The readiness must be that of the worker's running attempt. */
void replica_on_readiness(struct engine *engine, struct worker *worker,
                          const struct readiness *readiness, int64_t now_ms);

/* What attempt_end() does for a replica. */
void replica_end(struct engine *engine, struct task *task, const struct ending *ending,
                 int64_t now_ms);

/* True if the worker's replica is to get new connections. */
bool replica_is_ready(const struct worker *worker);

/* True if the worker is on its way out by design: there are too many, or its revision is old. */
bool replica_is_unwanted(const struct engine *engine, const struct worker *worker);
