/* Where an attempt of batch work starts from, and what its ending means for the task: a result, a
 * retry, a split of its batch, or a failure. */
#pragma once

#include "engine/state.h"

/* A task fails once this many attempts in a row were interrupted without real progress. */
#define MAX_INTERRUPTIONS 20

/* The `begin_attempt`, `list_inputs` and `end_attempt` of struct workload_ops. */
struct commit batch_attempt_begin(struct engine *engine, struct task *task,
                                  const struct worker *worker);
struct attempt_inputs batch_attempt_list_inputs(const struct engine *engine,
                                                const struct task_record *task);
void batch_attempt_end(struct engine *engine, struct task *task, const struct ending *ending,
                       int64_t now_ms);
