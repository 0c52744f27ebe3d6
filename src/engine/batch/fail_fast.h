/* Until some task works, a run is on probation: if its first few all fail, it makes no more. */
#pragma once

#include "engine/state.h"

/* How many tasks count as the first. */
int64_t fail_fast_size(const struct engine *engine);

/* Call with 1 when a task has failed for good, and with -1 if that is undone. */
void fail_fast_count_failure(struct engine *engine, const struct task *task, int change);

/* True while each of the first tasks has failed at least once, and none has worked. */
bool fail_fast_is_triggered(const struct engine *engine);

/* Gives the run a new probation, which starts at this task. */
void fail_fast_restart(struct engine *engine, int64_t first_task);
