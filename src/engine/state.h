/* A run's state in memory: its workers, and only those of its tasks that are in play.
 *
 * Everything in this folder but persist.c and engine/metrics/rescore.c is pure: it does no I/O, and
 * reads no clock or random source. It changes the ledger, and leaves in `actions` what should
 * happen outside. The caller saves the ledger before it carries any of them out. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "engine/resources/scaling_rule.h"
#include "metric/series.h"
#include "model/records.h"
#include "search/source.h"
#include "stopping/stopper.h"
#include "wire/message.h"

#define MAX_STRIKES 128
#define MAX_DISRUPTIONS 5
#define STOP_GRACE_MS (30 * SECOND_MS)

/* Of each attempt's log, this much of the start and of the end is kept. */
#define LOG_HEAD_BYTES (2 * MIB)
#define LOG_TAIL_BYTES (8 * MIB)

#define UNHEARD_POD                                                                                \
    "could not reach the coordinator; a NetworkPolicy must let the run's pods talk to each other"

/* One worker's part in an attempt on a gang. See engine/gang/ranks.h. */
struct rank {
    bool briefed; /* its agent holds the attempt, or has been sent it on this connection */
    bool leaving;
    int64_t cancel_grace_ms;

    int64_t ended_ms; /* 0 while it runs */
    struct ending ending;
    char *detail; /* these are the ending's texts */
    char *commit_failure;

    /* Not for rank 0, whose output is the task's own. See engine/gang/rank_logs.h. */
    int64_t offsets[STREAM_COUNT];
    struct buf lines[STREAM_COUNT];     /* that have begun */
    int64_t line_offsets[STREAM_COUNT]; /* of the pieces of output in which those did */
    struct buf stderr_tail;
    struct strlist masks;
    bool owed_ack;
};

struct task {
    struct task_record row;
    bool dirty;

    /* See engine/metrics/reports.h. */
    bool is_open;
    struct journal journal; /* once it is open, it has the row's bytes */
    struct series series;   /* the reports that the rungs count */
    bool has_words;
    struct trial_words words;

    /* The current attempt. */
    struct metric_reader *readers[STREAM_COUNT];
    struct strlist masks; /* of the secrets that it has printed; never stored */
    char *unread;         /* says what first stood for the metric but was no number; or NULL */
    int64_t unreceipted_bytes;
    int64_t most_crowded;    /* the most tasks that its worker has had meanwhile */
    int64_t cancel_grace_ms; /* as last sent on this connection; NEVER_MS if it was not */

    struct rank *ranks; /* NULL unless it is running on a gang */
    size_t rank_count;
    bool stopped_first;  /* the ranks were to stop before any had failed */
    int64_t failed_rank; /* whose ending stands for the attempt's */
    int64_t next_acks_ms;
};

/* A task that failed on a worker. */
struct strike {
    int64_t task;
    int64_t charges;
    bool proven; /* it has since succeeded elsewhere */
};

struct worker {
    struct worker_record row;
    bool dirty;
    bool connected;
    bool adopted;  /* an earlier coordinator started it */
    bool unheard;  /* it went silent before its first hello */
    bool launched; /* its process runs, so silence counts against it */
    int64_t heard_ms;
    int64_t busy;             /* slots that hold a running task */
    char *waiting;            /* why it, or its task, has not started */
    int64_t interrupted_task; /* the last that was told to end on it, or 0 */
    bool held_up;             /* and that is more than the usual wait */

    struct strike strikes[MAX_STRIKES]; /* since its last success */
    size_t strike_count;
    int64_t benched_until_ms;
    bool vouched; /* some task has succeeded on it at the first try */

    int64_t crowd;  /* the tightest of its running tasks' limits, or 0 */
    bool reserved;  /* it takes no task until there is room for one that needs more */
    int64_t claims; /* slots set aside for tasks that need its larger memory */

    struct usage usage;
    int64_t sampled_ms;   /* these three are 0 for never */
    int64_t working_ms;   /* since when it has had tasks, or its replica has been ready */
    int64_t gpu_idle_ms;  /* since when every reading has shown its GPUs idle */
    bool warned;          /* of that */
    char *gpu_trouble;    /* why they cannot be read, or NULL */
    int64_t unwatched_ms; /* between two coordinators; it counts as held once it says hello */

    char *unready; /* why its replica is not ready, or NULL */
    bool surplus;  /* the backend is to remove it */

    /* In a gang. See engine/gang/gang.h. */
    int64_t rank;
    char *address;        /* at which the others reach it; NULL until that is known */
    int64_t gathering_ms; /* a leader's: since when some have waited for the rest, or 0 */
};

/* The loss of a worker or of a coordinator. */
struct disruption {
    char *text;
    int64_t at_ms;
};

enum action_kind {
    ACTION_START_WORKER,
    ACTION_KILL_WORKER,
    ACTION_AVOID_WORKER, /* keep later workers away from its hardware */
    ACTION_ASSIGN,
    ACTION_CANCEL,
    /* These destroy something, so they wait until the save is on the disk. */
    ACTION_ACK,
    ACTION_RETIRE_WORKER,
    ACTION_DISCARD,
};

struct action {
    enum action_kind kind;
    int64_t worker;
    union {
        struct ack ack;
        struct attempt_id assign;
        struct cancellation cancel;
        struct folder_id discard;
    };
};

struct action_list {
    struct action *items;
    size_t len;
};

/* What the backend and the spec allow. The ledger borrows the pointers. */
struct rules {
    const struct spec *spec;
    const struct metric_rules *metric;
    struct source *source;
    struct stopper *stopper; /* or NULL */
    int64_t default_workers; /* in these two, a gang counts as one */
    int64_t max_workers;
    int64_t slots;        /* in a new worker whose tasks share no GPU */
    int64_t memory_bytes; /* that a worker can have if the file sets none; 0 if unknown */
    bool makes_replicas;  /* the backend starts and rolls a service's workers */
    int64_t silence_ms;
    int64_t gpu_idle_ms; /* before a warning */
    int64_t measure_ms;  /* for which a first task's GPU memory must have stopped growing */
    int64_t rollout_ms;  /* for a new revision's next replica to get ready */
    int64_t gather_ms;   /* for a gang's last worker to find room, once its first has */
};

/* Gangs that were released because they stayed incomplete. */
struct gathering {
    int64_t failures; /* in a row */
    int64_t resume_ms;
    int64_t complete; /* how many gangs the run had then; the pause does not keep it from those */
    char *cause;      /* of the last */
};

/* What `gpu: auto` has seen of tasks that had a GPU to themselves. */
struct measurement {
    int64_t samples;
    int64_t grown_ms; /* when the peak on the GPU last rose */
    bool finished;    /* some task has */
    struct usage peak;
};

struct autoscaler {
    struct scaling_memory memory;
    int64_t next_ms;
    char *held; /* why it does not follow the readings, or NULL */
};

/* A queue's next items, which its feed keeps topped up. */
struct intake {
    struct strlist ready; /* those that follow `run.items_used` */
    bool busy;            /* the feed has work of its own to finish before the run may end */
    char *waiting;        /* why no items come, or NULL */
};

struct item {
    struct item_record row;
    bool kept; /* it stays with the run at a halt */
    bool dirty;
    int64_t round; /* in which it got its fate, or was settled */
};

/* The items from Redis that are in play, in order. See engine/batch/redis_items.h. */
struct redis_items {
    struct item *items;
    size_t len;
    int64_t changed_round; /* the last of any item */
    int64_t ended_round;
    int64_t synced_round;
    bool returns_all; /* at this halt, since the run is being removed */
};

struct engine {
    struct rules rules;
    struct run_record run;
    struct task **tasks;
    size_t task_count;
    struct worker **workers;
    size_t worker_count;
    struct action_list actions;
    struct intake intake;
    struct redis_items redis_items;
    struct measurement measurement;
    struct autoscaler autoscaler;
    struct gathering gathering;
    bool told_of_gpu_trouble;
    bool told_of_missing_step;
    bool told_of_unread;

    int64_t stop_grace_ms;
    int64_t backlog_cursor;   /* the pending tasks up to this id have been loaded */
    int64_t failed_starts;    /* workers in a row that died before they said hello */
    int64_t disrupted_starts; /* and those, counted apart, that their surroundings ended */
    int64_t failed_leader;    /* of the last of those; its gang counts once */
    int64_t next_start_ms;
    struct disruption
        disruptions[MAX_DISRUPTIONS]; /* the latest, oldest first; they are never saved */
    size_t disruption_count;

    /* Not saved yet. */
    bool dirty;
    int64_t last_event;
    struct event_record *events;
    size_t event_count;
    struct log_record *logs;
    size_t log_count;
    size_t log_bytes;
    size_t untrimmed_bytes; /* added to `logs` since they were last trimmed */
    int64_t *departed;      /* workers */
    size_t departed_count;
};

void engine_free(struct engine *engine);

/* Each returns NULL if the ledger holds no such thing. */
struct task *engine_task(const struct engine *engine, int64_t id);
struct worker *engine_worker(const struct engine *engine, int64_t id);

/* The task, if this is its running attempt and the worker's word still counts; else NULL. */
struct task *engine_current(const struct engine *engine, int64_t worker, struct attempt_id id);

/* The running task on a worker, or else one that is to start again there; or NULL. */
struct task *engine_replica(const struct engine *engine, const struct worker *worker);

/* Each takes the record's contents, and zeroes it. */
struct task *engine_add_task(struct engine *engine, struct task_record *row);
struct worker *engine_add_worker(struct engine *engine, struct worker_record *row);

/* Makes a pending task, and takes `params`. */
struct task *engine_create_task(struct engine *engine, int64_t id, json_t *params);

void engine_drop_task(struct engine *engine, size_t index);
void engine_drop_worker(struct engine *engine, struct worker *worker);
void engine_drop_logs(struct engine *engine);

/* These keep the counts true, and mark what they change as dirty. */
void engine_touch(struct engine *engine, struct task *task);
void engine_set_task_state(struct engine *engine, struct task *task, enum task_state state);
void engine_set_worker_state(struct engine *engine, struct worker *worker, enum worker_state state);

/* Brings `busy` and `crowd` up to date with the worker's tasks. */
void engine_recount(struct engine *engine, struct worker *worker);

void engine_act(struct engine *engine, struct action action);

/* Has the folder deleted. The number 0 stands for none. */
void engine_discard(struct engine *engine, struct folder_id folder);

/* Takes the event's text. */
void engine_record(struct engine *engine, struct event_record event);

/* Records something that the user should hear of. */
PRINTF(3) void engine_notice(struct engine *engine, int64_t now_ms, const char *format, ...);

/* Keeps a copy of the text for `status`. */
void engine_add_disruption(struct engine *engine, int64_t now_ms, const char *text);

/* Starts to wind the run down. The first cause stands, but a later call may shorten the grace. */
void engine_halt(struct engine *engine, enum run_state state, const char *reason, int64_t grace_ms);

/* Brings the run to rest in `state`, once its last worker has gone. */
void engine_finish(struct engine *engine, enum run_state state);

bool engine_is_active(const struct engine *engine);
bool engine_is_halting(const struct engine *engine);
bool engine_reached_target(const struct engine *engine);

/* Task 0 runs `prepare`, lists the items, or both. */
bool engine_needs_listing(const struct engine *engine);
bool engine_needs_prepare(const struct engine *engine);

/* True if the task is pending, and of the kind that runs now: task 0, or any other. */
bool engine_is_eligible(const struct engine *engine, const struct task *task);

/* The key of `budget` that is used up, or NULL. */
const char *engine_spent_budget(const struct engine *engine);

/* How many tasks go on one GPU; 1 if they do not share. */
int64_t engine_sharers(const struct engine *engine);

/* How many workers `autoscale` wants. */
int64_t engine_autoscaled(const struct engine *engine);

/* How many tasks the user or `autoscale` asked to have at once, and how many there is room for. */
int64_t engine_wanted_parallel(const struct engine *engine);
int64_t engine_parallel(const struct engine *engine);

/* How many more tasks are to be made, or SOURCE_ENDLESS. For a queue, of the items known so far. */
int64_t engine_unmade(const struct engine *engine);

/* True if the run has a metric, and the task is expected to report it. */
bool engine_scores(const struct engine *engine, const struct task_record *task);

/* A task outside any ledger. It takes the record's contents, and zeroes it. */
struct task *task_new(struct task_record *row);
void task_free(struct task *task);

struct attempt_id task_attempt(const struct task *task);
bool task_is_finished(const struct task *task);
void task_drop_ranks(struct task *task);

/* The id under which a worker's tasks are on record: its own, or in a gang that of rank 0. */
static inline int64_t worker_leader(const struct worker *worker)
{
    return worker->row.id - worker->rank;
}
