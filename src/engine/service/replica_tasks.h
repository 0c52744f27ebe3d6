/* A service's tasks. Each worker runs one replica of the worker's own revision, and restarts it for
 * as long as the worker lives. */
#pragma once

#include "engine/state.h"

/* Starts the replicas that are due, and cancels those that wait for a worker that has gone. Returns
 * when the next one is due. */
int64_t replica_tasks_start_due(struct engine *engine, int64_t now_ms);

/* Records the readiness of the worker's running attempt. */
void replica_tasks_on_readiness(struct engine *engine, struct worker *worker,
                                const struct readiness *readiness, int64_t now_ms);

/* The `end_attempt` of struct workload_ops. A replica that crashed is restarted after a pause. */
void replica_tasks_end(struct engine *engine, struct task *task, const struct ending *ending,
                       int64_t now_ms);

/* True if the worker's replica is to get new connections. */
bool replica_tasks_is_ready(const struct worker *worker);

/* True if the worker is meant to go, because there are too many or its revision is old. */
bool replica_tasks_is_unwanted(const struct engine *engine, const struct worker *worker);
