/* Keeps a broken command from using up a whole sweep or queue. Until some task works, the run
 * creates no more tasks once its first few have all failed. */
#pragma once

#include "engine/state.h"

/* Returns how many tasks count as the first few. */
int64_t fail_fast_size(const struct engine *engine);

/* Call with 1 when a task has failed for good, and with -1 if that is undone. */
void fail_fast_count_failure(struct engine *engine, const struct task *task, int change);

/* True while each of the first tasks has failed at least once, and no task has worked. */
bool fail_fast_is_triggered(const struct engine *engine);

/* Forgets the failures so far, and counts the first few from `first_task` on. */
void fail_fast_restart(struct engine *engine, int64_t first_task);
