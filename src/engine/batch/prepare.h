/* The task that runs before all others, as PREPARE_TASK. It runs the file's `prepare`, lists a
 * queue's items, or does both. It is not counted among the run's tasks and has no score. */
#pragma once

#include "engine/classify_exit.h"
#include "engine/state.h"

/* Called once an attempt of that task has been recorded. A success lets the other tasks start, and
 * a final failure halts the run. */
void prepare_on_ending(struct engine *engine, const struct task *task, enum exit_class exit_class);
