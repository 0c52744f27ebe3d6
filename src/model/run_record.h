/* The stored state of a run as a whole. See records.h for what holds for every record. */
#pragma once

#include "base/buf.h"
#include "model/task_record.h"
#include "model/usage.h"

enum run_state {
    RUN_STARTING = 0,
    RUN_RUNNING = 1,
    RUN_STOPPED = 2,
    RUN_SUCCEEDED = 3,
    RUN_FAILED = 4,
};
#define RUN_STATE_COUNT (RUN_FAILED + 1)

/* Which lines of output give the metric. See engine/metrics/run_line_choice.h. */
struct line_choice_record {
    struct buf for_score;    /* an encoded struct line_choice, or empty */
    struct buf for_rungs;    /* the same, for early stopping */
    struct buf for_measures; /* the choices for further metrics; see engine/metrics/measures.h */
    int64_t task;            /* the task whose lines they were chosen from */
    bool is_final;
    bool is_announced;
    char *ambiguous_lines; /* a JSON array of the lines that the user must choose from, or NULL */

    /* Work that is due on the tasks that have already run. See engine/metrics/rescore.h. */
    bool needs_choosing;
    bool needs_scoring;
};

/* What the run has seen of how its tasks save and resume. See engine/pause/resume_evidence.h. */
struct resume_record {
    int64_t failed_revision; /* the last revision in which the probe did not, or 0 */
    bool saves_unasked;      /* a task has saved while it ran */
    bool saves_early;        /* a task has saved between its first two reports */
    bool saves_when_stopped; /* a task has saved in response to SIGTERM */
    bool goes_on;            /* a task has gone on from its step */
    int64_t restart_ms;      /* the worker's time that a pause and a resume waste */
    int64_t restarts;        /* how many have been measured; if none, that is an estimate */
    char *explanation;       /* whether trials are paused or stopped and why, or NULL */
};

enum finish_state {
    FINISH_NOT_BEGUN = 0,
    FINISH_UNDER_WAY = 1,
    FINISH_POSTPONED = 2, /* it has begun, and goes on once the tasks have ended again */
    FINISH_SUCCEEDED = 3,
    FINISH_FAILED = 4,
    FINISH_SKIPPED = 5, /* its command needs a winner, and there was none */
};

/* The last time that `finish` was due. See engine/batch/finish_step.h. */
struct finish_record {
    int64_t winner;        /* a task, or 0 */
    int64_t winner_output; /* the attempt whose output the winner has, or 0 */
    double value;          /* the winner's */
    int64_t successes;     /* how many tasks had succeeded */
    enum finish_state state;
    char *failure; /* why it has failed, or NULL */

    /* Its part of the run's `elapsed_ms` and `gpu_ms`, over all times. */
    int64_t elapsed_ms;
    int64_t gpu_ms;
};

/* Begins the `reason` of a run that has stopped because its tasks are paused by hand. */
#define ONLY_PAUSED_TASKS "nothing is left to run before you resume"

/* The value of `items_known` before a queue's items have been counted. */
#define UNCOUNTED (-1)

/* The part of a run's record that belongs to jobs, sweeps and queues. */
struct batch_record {
    int64_t cursor;            /* the position in the source of parameters */
    int64_t prepared;          /* the attempt of `prepare` that succeeded, or 0 */
    int64_t paused_by_hand;    /* how many of the paused tasks */
    int64_t cancelled_by_hand; /* how many of the cancelled tasks count against `run_cap` */

    /* See engine/steering/added_tasks.h. */
    int64_t last_added;  /* the id of the last task that was added by hand, or 0 */
    int64_t added_tasks; /* how many such tasks are not cancelled */
    int64_t added_items; /* how many items were added by hand */

    int64_t best_task; /* or 0 */
    double best_value;
    struct line_choice_record lines;
    struct finish_record finish;

    struct resume_record resume;
    bool reports_repeatedly; /* some task has reported the metric more than once */
    bool reports_first;      /* a resume has shown that a save owes no later report */

    /* See engine/batch/fail_fast.h. */
    int64_t fail_fast_from;   /* the first of the tasks that halt the run if they all fail */
    int64_t fail_fast_failed; /* how many of them have failed */

    /* See engine/batch/null_flags.h. */
    char *omitted_flags;      /* a JSON array of the flags that reject None, or NULL */
    int64_t omitted_revision; /* the revision whose script rejected them */

    /* A queue's items are numbered from 1, in the order in which they come. `items_done`,
     * `items_failed` and `items_returned` count an item once for each point of the grid. */
    int64_t listed;      /* the attempt of PREPARE_TASK whose list of items is used, or 0 */
    int64_t items_known; /* how many items are known of so far, or UNCOUNTED */
    int64_t items_used;  /* how many items have had all their tasks created */
    int64_t batch_len;   /* how many more have had only the tasks before `cursor` created */
    int64_t items_done;
    int64_t items_failed;
    int64_t items_cancelled; /* by hand */

    /* The checkpoint that the next item of a chain starts from. Both are 0 if there is none. */
    int64_t chain_task;
    int64_t chain_commit;

    /* For a queue in Redis. */
    int64_t last_serial;
    int64_t items_returned; /* put back on the list */
    int64_t items_kept;     /* left in the run's hash by a halt that returned all the others */
    bool in_redis;          /* Redis may still hold a hash for this run */
};

/* The part of a run's record that belongs to services. */
struct service_record {
    /* The last revision that changed more than the number of replicas. */
    int64_t replica_revision;

    /* The last revision that took over all traffic since the service started, or 0. For a service
     * at rest, the revision that a failing rollout had left serving. */
    int64_t served_revision;

    int64_t rollout_ms;    /* when the rollout began, or last made progress */
    char *rollout_failure; /* why the rollout is failing, or NULL */
};

struct run_record {
    char *name;
    char *id; /* random, to tell this run's processes from those of an earlier run of its name */
    enum run_state state;
    enum run_state halt_as; /* the state that it is halting into; RUN_RUNNING if it is not */
    char *reason;           /* why it halted or failed */
    int64_t revision;
    int64_t live_revisions;  /* how many of the latest revisions were made without a stop */
    int64_t metric_revision; /* the last revision that changed how the metric is read, or 0 */
    int64_t seed;
    int64_t scale; /* `parallel` as `drover scale` set it, or 0 */
    int64_t last_task;
    int64_t last_worker;
    int64_t counts[TASK_STATE_COUNT]; /* of the tasks created so far, without `prepare` */
    char *steering; /* see engine/steering/steering_log.h; NULL until there is an entry */

    int64_t created_ms;
    int64_t accounted_ms; /* the time up to which `elapsed_ms` and `gpu_ms` are counted */
    int64_t elapsed_ms;   /* the time spent running */
    int64_t attempts_ms;  /* the total duration of the attempts that have ended */
    int64_t startup_ms;   /* the part of that which went into starting Python and its libraries */
    int64_t avoidable_startup_ms; /* the part of that which `preload: auto` would have saved */
    int64_t usual_quiet_ms;       /* see engine/resources/stall_watch.h */
    int64_t gpu_ms;               /* how long GPUs were held, summed over the GPUs */
    struct usage_totals usage;
    int64_t tasks_per_gpu;      /* as `gpu: auto` wants it now; 0 while it measures a first task */
    struct buf packing;         /* what it has learnt; see engine/packing/packing_state.h */
    int64_t autoscaled_workers; /* as `autoscale` last decided; 0 if it has not */

    struct batch_record batch;
    struct service_record service;
};

/* Returns the last revision that may have changed what a task does. The later ones changed only
 * limits and ranges, so what the run has learnt of its command since then still holds. */
static inline int64_t run_command_revision(const struct run_record *run)
{
    return run->revision - run->live_revisions;
}

const char *run_state_name(enum run_state state);

void run_record_free(struct run_record *record);
