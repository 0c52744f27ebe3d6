/* `gpu: auto`: puts as many tasks on a GPU as make it faster and fit in memory.
 *
 * It sets the run's `tasks_per_gpu`, and holds back a task that may not fit beside the others. It
 * never stops a task: a GPU that has too many is not refilled. Without `gpu: auto`, these functions
 * do nothing. */
#pragma once

#include "engine/state.h"

/* Loads what the run has learnt, and adopts its running attempts. Call before tasks are assigned.
 */
void auto_packing_open(struct engine *engine, int64_t now_ms);

/* True if the worker has the memory for the task beside those that it runs. */
bool auto_packing_fits(const struct engine *engine, const struct worker *worker,
                       const struct task *task);

/* Call before the task is marked as running, and before it is marked as being in `state`. */
void auto_packing_on_beginning(struct engine *engine, const struct task *task, int64_t now_ms);
void auto_packing_on_ending(struct engine *engine, const struct task *task, enum task_state state,
                            int64_t now_ms);

/* Call once the task's new output has been read for reports. */
void auto_packing_on_output(struct engine *engine, const struct task *task, int64_t now_ms);

/* Call after each sample from a worker. */
void auto_packing_on_sample(struct engine *engine, const struct worker *worker, int64_t now_ms);

/* Call before the ending of an attempt that ran out of its GPU's memory, or else of its host's. */
void auto_packing_on_out_of_memory(struct engine *engine, const struct task *task, bool on_gpu,
                                   int64_t now_ms);
