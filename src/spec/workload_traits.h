/* The two workloads that a file can describe, and how they differ for code outside the engine.
 * Batch work (a job, a sweep or a queue) runs tasks to their end. A service keeps replicas running.
 * The engine's decisions for each are in engine/workload_ops.h. */
#pragma once

#include "spec/spec.h"

struct workload {
    /* What messages call a task and a worker. */
    const char *task_noun;
    const char *worker_noun;

    /* Its tasks listen on a port, and the platform must give them one address. */
    bool serves_traffic;

    /* Its tasks finish, and leave outputs and scores. If not, the run has no set end, and a command
     * that exits has failed. */
    bool runs_to_completion;

    /* A changed file is rolled out while the run goes on, so tasks of several revisions run side by
     * side. If not, the run must be at rest for its file to change. */
    bool has_rolling_updates;
};

const struct workload *workload_of(enum spec_kind kind);
