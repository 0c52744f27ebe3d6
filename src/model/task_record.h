/* The stored state of one task: a trial, a batch of items, a job's command or a replica. See
 * records.h for what holds for every record. */
#pragma once

#include "base/alloc.h"
#include "base/buf.h"
#include "model/ids.h"
#include "model/outcome.h"

enum task_state {
    TASK_PENDING = 0,
    TASK_RUNNING = 1,
    TASK_SUCCEEDED = 2,
    TASK_PRUNED = 3,
    TASK_DIVERGED = 4,
    TASK_FAILED = 5,
    TASK_CANCELLED = 6,
    TASK_PAUSED = 7, /* it has not ended, but waits for no worker until it is made pending again */
};
#define TASK_STATE_COUNT (TASK_PAUSED + 1)

static inline bool task_state_has_ended(enum task_state state)
{
    return state != TASK_PENDING && state != TASK_RUNNING && state != TASK_PAUSED;
}

/* A checkpoint that an attempt has sent to the coordinator, with its output and working files. */
struct commit {
    int64_t id; /* see checkpoint_id(); 0 for no commit */
    int64_t at_ms;
    bool working_only;  /* its checkpoint folder is empty */
    bool same_save;     /* its save is the same as in the previous commit */
    bool answers_stop;  /* its save was made in answer to SIGTERM */
    bool awaits_report; /* no report had come with or after that save when it was announced */
    int64_t row;        /* the last row of the journal that belongs to the work that it holds */
    int64_t save;       /* the id of the first commit that held its save, or 0 */
};

/* The epochs that a task has printed. Each is NaN until there is one. */
struct epochs {
    double earliest; /* the lowest with which any earlier attempt began */
    double first;    /* in the current or last attempt */
    double latest;   /* in the current or last attempt */
};

/* A summary of a task's reports, made when its last attempt ended. */
struct assessment {
    int64_t reports;
    double score;   /* as `metric.summary` defines it */
    double reached; /* the best value reported */
    double best_step;
    double last_value;
    double last_step;
    char *at_best; /* a JSON object of the metrics at `best_step`, or NULL */
};

enum pause_phase {
    PAUSE_NONE = 0,
    PAUSE_STOPPING = 1,    /* its attempt is to end at `stop_ms`, and `reason` says why */
    PAUSE_RESUMING = 2,    /* it was paused, and has yet to show that it goes on from its files */
    PAUSE_DISCARDING = 3,  /* it did not go on, so its attempt is being ended and thrown away */
    PAUSE_CATCHING_UP = 4, /* it has not yet got beyond `step` again */
};

/* A task's way into and out of TASK_PAUSED. See engine/pause/task_pause.h. */
struct pause_record {
    int64_t saved_row; /* the last row of the journal before its latest save while it ran */
    bool saves_first;  /* its latest save came nearer to the next report than to the last */
    int64_t stop_ms;
    enum pause_phase phase;
    bool is_probe; /* it was to be stopped, and is resumed at once to see whether it goes on */

    /* As they were at its last report before the pause. */
    double step;
    double step_ms; /* what a step took; NaN if this restart is not to be measured */
    int64_t spent_ms;
};

/* What a user has asked of a task. See engine/steering/task_steering.h. */
enum steering {
    STEERING_NONE = 0,
    STEERING_CANCEL = 1, /* it is cancelled, or will be when its attempt has ended */
    STEERING_PAUSE = 2,  /* it is paused, or will be when its attempt has ended */
    STEERING_KEEP = 3,   /* it was resumed or retried, so early stopping leaves it alone */
};

struct task_record {
    int64_t id;
    enum task_state state;
    int64_t revision;      /* the revision that created it */
    char *params;          /* a JSON object */
    int64_t attempts;      /* the number of the current or last attempt */
    int64_t failures;      /* charged against `retries` */
    int64_t interruptions; /* since it last made real progress */
    int64_t not_before_ms; /* the end of the pause before a retry */
    int64_t spent_ms;      /* in the attempts that have ended */
    char *reason;          /* why its last attempt did not succeed */
    double value;
    char *metrics;  /* a JSON object of each name's latest value */
    char *measures; /* as spec/sweep/standing.h defines them; NULL if the run needs none */
    int64_t output; /* the attempt whose output folder is kept, or 0 */
    bool unscored;  /* it failed only because it never reported the metric */
    struct assessment assessment;

    /* For a task of a queue. */
    char *items;        /* a JSON array of strings; NULL for other tasks */
    int64_t first_item; /* the number of its first item; the rest follow in order */
    int64_t item_count;

    /* What it needs after running out of memory. See engine/resources/gpu_packing.h. */
    int64_t max_colocated; /* the most tasks that may be on its worker; 0 for any number */
    int64_t memory_bytes;  /* that its worker must have; 0 for what the file asks for */

    /* Its checkpoints. See engine/checkpoint_retention.h. */
    struct commit latest;
    struct commit previous;
    struct commit announced;  /* the last whose notice has arrived, perhaps without its files */
    bool latest_is_suspect;   /* a process that was killed left it, perhaps in mid-save */
    bool falling_back;        /* the next attempt starts from `previous`, which may be none */
    int64_t fallback_attempt; /* the first attempt that fell back, or 0 */

    /* What its reports show across attempts. See engine/metrics/skipped_report_rewind.h. */
    struct epochs epochs;
    bool epochs_go_back;   /* within one attempt, as they do for each fold */
    bool output_reported;  /* the attempt in `output` reported the metric */
    bool may_resume;       /* its last attempt was ended from outside, or crashed as it resumed */
    bool needs_proof;      /* `unverified` is rewound unless the reports show that it lacks none */
    bool is_doubtful;      /* a report may be missing or kept twice, and it is too late to redo */
    int64_t unreported_ms; /* when the first commit since its last report was announced, or 0 */
    int64_t unverified;    /* a commit that it resumed from, which may lack a report, or 0 */

    struct pause_record pause;
    enum steering steering;

    /* See engine/steering/added_tasks.h. */
    bool is_added;
    char *spellings; /* a JSON object as in spec/launch/original_spelling.h, or NULL */

    /* Its journal; see metric/journal.h. The first `journal_stored` bytes are in journal records,
     * and the rest is in `journal`. persist_load_journal() joins them. */
    bool has_journal; /* false in format 1, which kept only `curve` */
    int64_t journal_stored;
    struct buf journal;
    int64_t last_report_row;

    /* For early stopping: the downsampled curve as pairs of little-endian doubles (step, value),
     * and the bytes from stopper_save(). */
    struct buf curve;
    struct buf rungs;

    /* The current or last attempt. */
    int64_t worker;
    int64_t attempt_revision;
    int64_t started_ms;
    int64_t restored; /* the checkpoint that it was given, or 0 */
    bool restored_working_only;
    char *omitted_flags; /* the run's `omitted_flags` when it began */
    bool reported;       /* it has reported the metric */
    bool rewinding;      /* it skipped a report, and is to start again from an earlier commit */
    bool pruning;        /* it has been told to stop early; `reason` says why */
    bool ended_well;     /* it exited by itself with status 0 */
    int64_t offsets[STREAM_COUNT]; /* how much of each stream has been received */
    int64_t log_bytes;
    struct buf stderr_tail; /* kept only while it runs */
    struct buf readers;     /* the state of the metric readers at `offsets` */
};

static inline bool task_is_prepare(const struct task_record *task)
{
    return task->id == PREPARE_TASK;
}

static inline bool task_is_finish(const struct task_record *task)
{
    return task->id == FINISH_TASK;
}

/* True for `prepare` and `finish`, which are not counted among the run's tasks and have no score.
 */
static inline bool task_is_auxiliary(const struct task_record *task)
{
    return task->id < FIRST_TASK;
}

/* True if it is cancelled or paused by hand, or is about to be. */
static inline bool task_is_stopped_by_hand(const struct task_record *task)
{
    return task->steering == STEERING_CANCEL || task->steering == STEERING_PAUSE;
}

static inline bool task_is_cancelled_by_hand(const struct task_record *task)
{
    return task->state == TASK_CANCELLED && task->steering == STEERING_CANCEL;
}

static inline bool task_is_paused_by_hand(const struct task_record *task)
{
    return task->state == TASK_PAUSED && task->steering == STEERING_PAUSE;
}

const char *task_state_name(enum task_state state);

void task_record_free(struct task_record *record);
DEFINE_AUTO_STRUCT(struct task_record, task_record_free)
