/* What a run stores. Enum values are stored too: add, never renumber. Times are milliseconds since
 * the Unix epoch, and a real that is not known is NaN. Each record owns its text and buffers. */
#pragma once

#include "base/buf.h"
#include "model/ids.h"
#include "model/outcome.h"
#include "model/usage.h"

enum run_state {
    RUN_STARTING = 0,
    RUN_RUNNING = 1,
    RUN_STOPPED = 2,
    RUN_SUCCEEDED = 3,
    RUN_FAILED = 4,
};

enum task_state {
    TASK_PENDING = 0,
    TASK_RUNNING = 1,
    TASK_SUCCEEDED = 2,
    TASK_PRUNED = 3,
    TASK_DIVERGED = 4,
    TASK_FAILED = 5,
    TASK_CANCELLED = 6,
};
#define TASK_STATE_COUNT (TASK_CANCELLED + 1)

enum worker_state {
    WORKER_STARTING = 0,
    WORKER_ACTIVE = 1,
    WORKER_DRAINING = 2, /* takes no more tasks */
    WORKER_RETIRED = 3,  /* was told to exit */
    WORKER_DOOMED = 4,   /* is being killed, and nothing that it says counts */
};

const char *run_state_name(enum run_state state);
const char *task_state_name(enum task_state state);
const char *worker_state_name(enum worker_state state);

/* Which lines give the metric. See engine/metrics/metric_choice.h. */
struct run_choice {
    struct buf for_score; /* each is a coded struct line_choice, or empty */
    struct buf for_rungs;
    int64_t task; /* whose lines they were chosen from */
    bool is_settled;
    bool is_announced;
    char *rivals;        /* a JSON array of the lines that the user must choose between; or NULL */
    bool needs_choosing; /* these two are owed to the tasks that have run; see
                            engine/metrics/rescore.h */
    bool needs_scoring;
};

struct run_record {
    char *name;
    char *id; /* random: tells this run's processes from those of an earlier one of its name */
    enum run_state state;
    enum run_state halt_as; /* what it is winding down to; RUN_RUNNING while it is not */
    char *reason;           /* why it halted or failed */
    int64_t revision;
    int64_t metric_revision; /* the last that changed how the metric is read; 0 for none */
    int64_t seed;
    int64_t scale;  /* `parallel` as `drover scale` set it; 0 if it has not */
    int64_t cursor; /* the source's */
    int64_t last_task;
    int64_t last_worker;
    int64_t counts[TASK_STATE_COUNT]; /* of the tasks made so far, without `prepare` */
    int64_t prepared;                 /* the attempt of `prepare` that succeeded, or 0 */
    int64_t best_task;                /* or 0 */
    double best_value;
    struct run_choice lines;
    double first_counter; /* the epoch or step of an undisturbed task's first report, and last */
    double last_counter;
    int64_t fail_fast_from; /* the first of the tasks that halt the run if they all fail */
    int64_t fail_fast_failed;
    int64_t created_ms;
    int64_t elapsed_ms; /* spent running, up to `touched_ms` */
    int64_t touched_ms;
    int64_t attempts_ms; /* the sum of the lengths of all attempts that have ended */

    /* Of a queue. Items are numbered from 1, in the order in which they come. */
    int64_t listed;      /* the attempt of task 0 whose list of items is used, or 0 */
    int64_t items_known; /* how many there are, as far as is known; UNCOUNTED at first */
    int64_t items_used;  /* this many have all their tasks */
    int64_t batch_len;   /* the next so many have some: those before `cursor` */
    int64_t items_done;  /* these two count an item once for each point of the grid */
    int64_t items_failed;
    int64_t chain_task; /* whose checkpoint the next item starts from, and that one's id; or 0 */
    int64_t chain_commit;

    /* Of a queue in Redis. */
    int64_t last_serial;
    int64_t items_returned; /* given back, and counted as `items_done` is */
    int64_t items_kept;     /* left in its hash on purpose, by a halt that gave all others back */
    bool in_redis;          /* Redis may have a hash of this run's */

    int64_t gpu_ms; /* for how long GPUs were held, summed over them */
    struct usage_totals tally;
    int64_t packing;    /* tasks to a GPU, as `gpu: auto` has found; 0 while it measures */
    int64_t autoscaled; /* workers, as `autoscale` last decided; 0 if it has not */

    /* Of a service. */
    int64_t replica_revision; /* the last that changed more than the number of replicas */
    int64_t served_revision;  /* the last that took over all traffic since the start, or 0; at
                               * rest, the one that a failing rollout left serving */
    int64_t rollout_ms;       /* when the rollout began, or last got further */
    char *rollout_failure;    /* why it is failing, or NULL */

    char *omitted_flags; /* a JSON array of those that reject None, or NULL; see null_flags.h */
    int64_t omitted_revision; /* whose script they are of */
};

#define UNCOUNTED (-1)

struct commit {
    int64_t id; /* 0 for none */
    int64_t at_ms;
    bool working_only; /* its checkpoint folder is empty */
    bool same_save;    /* its checkpoint folder is that of the commit before */
    bool owes_report;  /* no report had followed its save, which was not made for a stop */
    int64_t row;       /* the journal's rows up to this one belong to the work that it holds */
};

/* The epochs that a task has printed. Each is NaN until there is one. */
struct epochs {
    double earliest; /* with which any earlier attempt began */
    double first;    /* these two are of the current or last attempt */
    double latest;
};

/* What a task's reports came to when its last attempt ended. */
struct assessment {
    int64_t reports;
    double score;   /* by `metric.summary` */
    double reached; /* the best report */
    double best_step;
    double last_value;
    double last_step;
    char *at_best; /* a JSON object of the metrics at `best_step`; or NULL */
};

struct task_record {
    int64_t id;
    enum task_state state;
    int64_t revision;      /* that made it */
    char *params;          /* a JSON object */
    int64_t attempts;      /* the number of the current or last one */
    int64_t failures;      /* charged against `retries` */
    int64_t interruptions; /* since it last made real progress */
    int64_t not_before_ms;
    char *reason; /* why its last attempt did not succeed */
    double value;
    char *metrics;  /* a JSON object of each name's latest value */
    int64_t output; /* the attempt whose output folder is kept, or 0 */
    bool unscored;  /* it failed only in that it never gave the metric */
    struct assessment assessment;

    struct commit latest;
    struct commit previous;
    struct commit announced; /* the last whose notice has come; its files may not have */
    bool suspect;      /* `latest` was left by a process that was killed, perhaps in mid-save */
    bool falling_back; /* start from `previous`, which may be none */
    int64_t fallback_attempt; /* the first that did; or 0 */

    /* Of its reports, across attempts. See engine/metrics/resume_check.h. */
    struct epochs epochs;
    bool epochs_go_back;  /* within an attempt, as for each fold */
    bool output_reported; /* the attempt of `output` reported the metric */
    bool may_resume;      /* its last attempt was ended from outside, or crashed as it resumed */
    bool saves_first;     /* it was seen to save before it reports */
    int64_t spent_ms;     /* in the attempts that have ended */

    /* See metric/journal.h. The store has the first `journal_stored` bytes as pieces, and the rest
     * here. persist_load_journal() puts them together. */
    bool has_journal; /* false in format 1, which kept only `curve` */
    int64_t journal_stored;
    struct buf journal;
    int64_t last_report_row;
    struct buf
        curve; /* what the rungs counted, thinned: step and value, as little-endian doubles */
    struct buf rungs; /* see stopper_save() */

    /* The current or last attempt. */
    int64_t worker;
    int64_t attempt_revision;
    int64_t started_ms;
    int64_t restored; /* the checkpoint that it was given, or 0 */
    bool restored_working_only;
    bool given_unreported; /* no report had followed that */
    bool reported;         /* it has reported the metric */
    bool rewinding;  /* it has skipped a report, and is to start again from an earlier commit */
    bool ended_well; /* by itself, with status 0 */
    int64_t offsets[STREAM_COUNT];
    int64_t log_bytes;
    struct buf stderr_tail; /* the end of its stderr, while it runs */
    struct buf readers;     /* the metric readers' state at `offsets` */

    char *items;        /* a JSON array of texts; NULL unless the run is a queue */
    int64_t first_item; /* the number of the first; the rest follow it */
    int64_t item_count;

    bool pruning;         /* it has been told to stop early, for the `reason` */
    int64_t crowd;        /* at most this many tasks may be on its worker; 0 for any number */
    int64_t memory_bytes; /* that its worker must hold; 0 for what the file says */
    char *omitted_flags;  /* the run's, when the current or last attempt began */
};

static inline bool task_is_prepare(const struct task_record *task)
{
    return task->id == PREPARE_TASK;
}

enum item_disposition {
    DISPOSITION_OPEN = 0,
    DISPOSITION_DONE = 1,
    DISPOSITION_DEAD = 2,     /* a task of it failed, so it goes to the dead-letter list */
    DISPOSITION_REFUSED = 3,  /* it is no fit item, and goes there too */
    DISPOSITION_RETURNED = 4, /* to the list, unfinished */
    DISPOSITION_REVIVED = 5,  /* it was dead, and has since succeeded */
};

/* An entry that was taken from Redis. */
struct item_record {
    int64_t serial; /* counts from 1, in the order of taking */
    int64_t number; /* as tasks know it; 0 if it was refused or gave its number up */
    char *text;     /* NULL if it was refused */
    int64_t open;   /* at how many points of the grid it has yet to end */
    int64_t failed; /* and at how many it has failed */
    enum item_disposition disposition;
    bool settled; /* Redis has carried its fate out */
};

struct worker_record {
    int64_t id;
    enum worker_state state;
    bool for_prepare; /* holds no GPU */
    int64_t slots;
    int64_t revision;     /* under which it was made */
    int64_t gpus;         /* that it holds */
    int64_t memory_bytes; /* that it holds in all; 0 if the file does not say */
    int64_t port;         /* of its replica while that is ready, or where the gang it leads meets */
    char *handle;         /* by which the backend finds it again */
};

/* The end of an attempt, or with NO_TASK a notice about the run. */
struct event_record {
    int64_t id; /* counts from 1, in order */
    int64_t at_ms;
    int64_t task;
    int64_t attempt;
    int64_t worker;
    int64_t revision;
    int64_t started_ms;
    enum task_state state; /* what the task became */
    char *text;
    int64_t scaled_from; /* workers; both are 0 unless it is a decision of `autoscale` */
    int64_t scaled_to;
};

/* A piece of what an attempt printed. Positions run through both streams together. */
struct log_record {
    int64_t task;
    int64_t attempt;
    int64_t position;
    enum stream stream;
    struct buf data;
};

/* A piece of a task's journal. */
struct journal_record {
    int64_t task;
    int64_t position;
    struct buf data;
};

struct revision_record {
    int64_t id;
    int64_t created_ms;
    struct buf submission; /* see wire/submission.h */
    char *images;          /* a JSON array of those that its pods ran, by digest; or NULL */
};

/* Each leaves the record zeroed. */
void run_record_free(struct run_record *record);
void task_record_free(struct task_record *record);
void item_record_free(struct item_record *record);
void worker_record_free(struct worker_record *record);
void event_record_free(struct event_record *record);
void log_record_free(struct log_record *record);
void revision_record_free(struct revision_record *record);
DEFINE_AUTO_STRUCT(struct task_record, task_record_free)
DEFINE_AUTO_STRUCT(struct revision_record, revision_record_free)
