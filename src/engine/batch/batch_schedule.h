/* Schedules batch work: creates tasks, gives them to workers, sizes the pool of workers, and ends
 * the run when nothing is left to do. */
#pragma once

#include "engine/state.h"

/* The `schedule` and `is_complete` of struct workload_ops. */
int64_t batch_schedule(struct engine *engine, int64_t now_ms);
bool batch_is_complete(const struct engine *engine);

/* True if no task runs and none is going to, apart from `finish`. That is also so if the first
 * tasks have all failed. */
bool batch_tasks_have_ended(const struct engine *engine);

/* Returns how many new tasks schedule_run() would start now, if their items and parameters were
 * ready. */
int64_t batch_count_startable(const struct engine *engine, int64_t now_ms);
