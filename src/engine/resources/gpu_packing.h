/* How many tasks share a GPU, and more room for those that run out of memory. */
#pragma once

#include "engine/state.h"

/* How many of a worker's slots are to be filled. */
int64_t gpu_packing_slots(const struct engine *engine, const struct worker *worker);

/* For a worker with a free slot: whether the task may have it. `task` is NULL for a new one. */
bool gpu_packing_admits(const struct engine *engine, const struct worker *worker,
                        const struct task *task);

/* Keeps other tasks off the emptiest worker, for a task that finds every worker too crowded. */
void gpu_packing_reserve(struct engine *engine, const struct task *task);

/* What the task's worker must hold, if that is more than the file asks for; otherwise 0. */
int64_t gpu_packing_memory_needed(const struct engine *engine, const struct task *task);

/* True if the tasks of a worker whose memory ran out can be given more. */
bool gpu_packing_can_add_memory(const struct engine *engine, const struct worker *worker);

/* If the attempt ran out of memory and the next can have more: arranges that, and adds the reason.
 */
bool gpu_packing_on_out_of_memory(struct engine *engine, struct task *task,
                                  const struct ending *ending, int64_t now_ms, struct buf *reason);

/* The worker has sent a sample, from which `gpu: auto` learns. */
void gpu_packing_measure(struct engine *engine, const struct worker *worker, int64_t now_ms);
