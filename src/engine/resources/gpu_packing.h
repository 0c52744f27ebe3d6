/* Says which tasks may share a GPU, and gives a task that runs out of memory a larger worker or
 * fewer neighbours. engine/packing/auto_packing.h finds the number for `gpu: auto`. */
#pragma once

#include "engine/state.h"

/* Returns how many of a worker's slots are to be filled. */
int64_t gpu_packing_slots(const struct engine *engine, const struct worker *worker);

/* True if the task may take a free slot of the worker. `task` is NULL for a new one. */
bool gpu_packing_admits(const struct engine *engine, const struct worker *worker,
                        const struct task *task);

/* Keeps other tasks off the emptiest worker, if the task may be waiting for fewer neighbours. */
void gpu_packing_reserve(struct engine *engine, const struct task *task);

/* Returns the memory that the task's worker needs if that is more than the file asks for, or 0. */
int64_t gpu_packing_memory_needed(const struct engine *engine, const struct task *task);

/* If the attempt ran out of memory and the next one can have more, this arranges that, adds the
 * reason and returns true. */
bool gpu_packing_on_out_of_memory(struct engine *engine, struct task *task,
                                  const struct ending *ending, int64_t now_ms, struct buf *reason);
