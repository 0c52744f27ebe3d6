/* A worker in memory: its stored record, and what the engine has seen of it since it was loaded. */
#pragma once

#include "engine/sharing/sharing_state.h"
#include "model/records.h"
#include "model/room.h"
#include "model/worker_host.h"

#define MAX_WORKER_FAILURES 128

/* A task that failed on a worker. */
struct worker_failure {
    int64_t task;
    int64_t charges; /* how many of the task's retries that has cost */
    bool succeeded_elsewhere;
};

/* See engine/worker_health.h. */
struct worker_health {
    struct worker_failure failures[MAX_WORKER_FAILURES]; /* since its last success */
    size_t failure_count;
    int64_t paused_until_ms;
    bool has_first_try_success;
};

/* The part of a worker's state that belongs to services. */
struct replica_state {
    char *not_ready_reason; /* or NULL */
    bool is_surplus;        /* the backend is to remove the worker */
};

struct worker {
    struct worker_record row;
    bool dirty; /* `row` has changed since it was saved */
    bool connected;
    bool adopted;         /* an earlier coordinator started it */
    bool launched;        /* its process runs, so silence counts against it */
    bool never_connected; /* it timed out before its first hello */
    int64_t last_message_ms;
    int64_t busy;             /* slots that hold a running task */
    int64_t attempts_begun;   /* counted only under `preload` */
    char *waiting;            /* why it or its task has not started, or NULL */
    bool is_stalled;          /* that wait is more than the usual start-up */
    int64_t interrupted_task; /* the last task that a signal to the worker ended, or 0 */

    /* See engine/resources/gpu_packing.h. */
    int64_t max_colocated; /* the lowest such limit among its running tasks, or 0 */
    bool reserved;         /* it takes no task until one that needs fewer neighbours fits */
    int64_t claims;        /* slots set aside for tasks that need its larger memory */

    /* See engine/resources/worker_usage.h. A time of 0 means never. */
    struct usage usage;
    int64_t sampled_ms;
    int64_t working_ms;  /* since when it has had tasks, or its replica has been ready */
    int64_t gpu_idle_ms; /* since when every sample has shown its GPUs idle */
    bool warned_of_idle;
    char *gpu_error;      /* why its GPUs cannot be read, or NULL */
    int64_t unwatched_ms; /* time without a coordinator; added to GPU time once it says hello */

    /* See engine/gang/gang.h. */
    int64_t rank;
    char *address;  /* at which the other ranks reach it; NULL until that is known */
    enum room room; /* as last observed before its start */

    /* For a leader: since when some of its gang have held room while others had not started, and
     * since when those have had no room in sight. Each is 0 if that is not so. */
    int64_t gang_waiting_since_ms;
    int64_t gang_short_since_ms;

    struct worker_host host; /* as its last hello gave it */
    struct worker_health health;
    struct replica_state replica;
    struct worker_sharing sharing;
};

/* Returns the id under which a worker's tasks are recorded: its own, or in a gang that of rank 0.
 */
static inline int64_t worker_leader(const struct worker *worker)
{
    return worker->row.id - worker->rank;
}
