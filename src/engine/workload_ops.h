/* The decisions in which batch work and services differ. Each fills in one table, in batch/ and in
 * service/, and the rest of the engine never asks which one it has. Every slot is required. */
#pragma once

#include "engine/state.h"
#include "model/attempt_input_folders.h"

struct workload_ops {
    /* Starts and stops tasks and workers, and ends the run when it is over. Returns when it next
     * needs a call, or NEVER_MS. */
    int64_t (*schedule)(struct engine *engine, int64_t now_ms);

    /* Returns how many tasks are still to be created, or TASK_SOURCE_ENDLESS. */
    int64_t (*count_uncreated)(const struct engine *engine);

    /* Returns how many tasks there is work for, up to `limit`. */
    int64_t (*count_work)(const struct engine *engine, int64_t limit);

    /* Returns how many pending tasks must be in memory for `schedule` to decide correctly. */
    int64_t (*pending_window)(const struct engine *engine);

    /* True if no task is unfinished and none is to come. */
    bool (*is_complete)(const struct engine *engine);

    /* Sets the revision of the attempt that is about to begin, and returns the commit that it
     * starts from, which has the id 0 if there is none. */
    struct commit (*begin_attempt)(struct engine *engine, struct task *task,
                                   const struct worker *worker);

    /* Returns the folders that the task's running attempt is given. */
    struct attempt_inputs (*list_inputs)(const struct engine *engine,
                                         const struct task_record *task);

    /* Decides what becomes of a task whose attempt has ended, and records that. */
    void (*end_attempt)(struct engine *engine, struct task *task, const struct ending *ending,
                        int64_t now_ms);

    /* Updates the workload's own counts when a task enters (1) or leaves (-1) its state. */
    void (*count_task)(struct engine *engine, const struct task_record *task, int sign);

    /* Returns the grace with which a running task is to be stopped, or NEVER_MS if it is to go on.
     * It is not asked while the run is halting. */
    int64_t (*stop_grace_ms)(const struct engine *engine, const struct task *task);

    /* True if the worker is doing what it was started for, so that its usage means something. */
    bool (*is_working)(const struct worker *worker);

    /* Called when the autoscaler has decided on a number of workers. */
    void (*on_scaled)(struct engine *engine, int64_t workers, int64_t now_ms);

    /* Adds why an active run has fewer tasks going than it was asked to, if it has. */
    void (*explain_wait)(const struct engine *engine, int64_t now_ms, struct buf *out);
};

extern const struct workload_ops batch_workload_ops;
extern const struct workload_ops service_workload_ops;

static inline const struct workload_ops *engine_workload(const struct engine *engine)
{
    return engine->rules.spec->kind == SPEC_SERVICE ? &service_workload_ops : &batch_workload_ops;
}
