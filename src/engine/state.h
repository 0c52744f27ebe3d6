/* The engine: a run's state in memory, with all its workers and only those tasks that are needed.
 *
 * The engine does no I/O and reads no clock or random source, except that persist.c and
 * metrics/rescore.c use the store. Its functions change this state and append to `actions` what
 * should happen outside. The caller must save the state before it carries out any action. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "engine/action.h"
#include "engine/batch/batch_state.h"
#include "engine/resources/scaling_rule.h"
#include "engine/service/sleep_state.h"
#include "engine/task.h"
#include "engine/worker.h"
#include "stopping/stopper.h"

#define MAX_DISRUPTIONS 5
#define STOP_GRACE_MS (30 * SECOND_MS)

/* How much of the start and of the end of each attempt's log is kept. */
#define LOG_HEAD_BYTES (2 * MIB)
#define LOG_TAIL_BYTES (8 * MIB)

/* The loss of a worker or of a coordinator. */
struct disruption {
    char *text;
    int64_t at_ms;
};

/* What the spec and the backend allow. The engine borrows the pointers. */
struct engine_rules {
    const struct spec *spec;
    const struct metric_rules *metric;
    struct task_source *source;
    struct stopper *stopper; /* or NULL */
    int64_t default_workers; /* a gang counts as one */
    int64_t max_workers;     /* a gang counts as one */
    int64_t slots;           /* in a new worker whose tasks share no GPU */
    int64_t memory_bytes;    /* that a worker can have if the file sets none; 0 if unknown */
    bool makes_replicas;     /* the backend starts and replaces a service's workers itself */
    int64_t silence_ms;      /* after which a worker counts as lost */
    int64_t gpu_idle_ms;     /* after which an idle GPU gets a warning */
    int64_t stall_floor_ms;  /* see engine/resources/stall_rule.h */
    int64_t measure_ms;      /* for which `gpu: auto` watches a GPU before it trusts the readings */
    int64_t rollout_ms;      /* in which a new revision's next replica must get ready */
    int64_t
        gang_start_timeout_ms; /* in which a gang's last worker must start, once its first has */
};

/* The pause after a gang was released because it stayed incomplete. */
struct gang_backoff {
    int64_t failures; /* in a row */
    int64_t resume_ms;
    int64_t complete; /* how many complete gangs the run had then; it may still replace those */
    char *cause;      /* of the last release */
};

struct autoscaler {
    struct scaling_history history;
    int64_t next_ms;
    char *hold_reason; /* why it is not following the readings, or NULL */
};

struct engine {
    struct engine_rules rules;
    struct run_record run;
    struct task **tasks;
    size_t task_count;
    struct worker **workers;
    size_t worker_count;
    struct action_list actions;

    struct batch_state batch;
    struct packing *packing; /* NULL without `gpu: auto`; see engine/packing/auto_packing.h */
    struct autoscaler autoscaler;
    struct sleep_state sleep;
    struct gang_backoff gang_backoff;
    struct sharing_state sharing;
    bool warned_of_gpu_error;
    struct strlist worker_notices; /* those that were shown; they are never saved */

    int64_t stop_grace_ms;
    int64_t backlog_cursor; /* the pending tasks up to this id have been loaded */

    /* Workers in a row that ended before their first hello. A gang counts once. */
    int64_t failed_starts;
    int64_t disrupted_starts; /* those that a disruption ended, which are not in `failed_starts` */
    int64_t failed_leader;    /* worker_leader() of the last one */
    int64_t next_start_ms;

    /* The latest, oldest first. They are never saved. */
    struct disruption disruptions[MAX_DISRUPTIONS];
    size_t disruption_count;

    /* Changes that have not been saved yet. */
    bool dirty;
    int64_t last_event;
    struct event_record *events;
    size_t event_count;
    struct log_record *logs;
    size_t log_count;
    size_t log_bytes;
    size_t untrimmed_bytes; /* added to `logs` since they were last trimmed */
    int64_t *departed;      /* the ids of workers to delete */
    size_t departed_count;
};

/* Frees all that the engine owns, and leaves it zeroed. */
void engine_free(struct engine *engine);

/* Each returns NULL if there is no such task or worker in memory. */
struct task *engine_task(const struct engine *engine, int64_t id);
struct worker *engine_worker(const struct engine *engine, int64_t id);

/* Returns the task if `id` is its running attempt, on that worker, and the worker is not lost.
 * Otherwise returns NULL. */
struct task *engine_current_task(const struct engine *engine, int64_t worker, struct attempt_id id);

/* Returns the task that is running on a worker or is to start again there, or NULL. */
struct task *engine_replica(const struct engine *engine, const struct worker *worker);

/* Each moves the record's contents into the engine, and zeroes the record. */
struct task *engine_add_task(struct engine *engine, struct task_record *row);
struct worker *engine_add_worker(struct engine *engine, struct worker_record *row);

/* Creates a pending task. Takes the reference to `params`. */
struct task *engine_create_task(struct engine *engine, int64_t id, json_t *params);

/* Frees the task at an index of `tasks`. Its stored record stays. */
void engine_drop_task(struct engine *engine, size_t index);

/* Frees a worker. The next save deletes its record. */
void engine_drop_worker(struct engine *engine, struct worker *worker);

/* Frees the pieces of log that are waiting to be saved. */
void engine_drop_logs(struct engine *engine);

/* Makes the next save write the task. */
void engine_mark_dirty(struct engine *engine, struct task *task);

/* Each changes a state, updates the counts that depend on it, and marks the record dirty. */
void engine_set_task_state(struct engine *engine, struct task *task, enum task_state state);
void engine_set_worker_state(struct engine *engine, struct worker *worker, enum worker_state state);

/* Recomputes `busy` and `max_colocated` from the worker's tasks. */
void engine_recount_worker(struct engine *engine, struct worker *worker);

void engine_add_action(struct engine *engine, struct action action);

/* Asks for a folder to be deleted. Does nothing if its number is 0. */
void engine_discard(struct engine *engine, struct folder_id folder);

/* Adds an event, and gives it its id and revision. Takes ownership of its text. */
void engine_add_event(struct engine *engine, struct event_record event);

/* Adds an event that tells the user something about the run. */
PRINTF(3) void engine_notice(struct engine *engine, int64_t now_ms, const char *format, ...);

/* Keeps a copy of the text for `drover status`. */
void engine_add_disruption(struct engine *engine, int64_t now_ms, const char *text);

/* Begins to stop an active run, which will end in `state`. The first call's state and reason stand,
 * but a later call may shorten the grace. */
void engine_halt(struct engine *engine, enum run_state state, const char *reason, int64_t grace_ms);

/* Brings the run to rest in `state`, once its last worker has gone. */
void engine_finish(struct engine *engine, enum run_state state);

/* True if the run is starting or running, which includes halting. */
bool engine_is_active(const struct engine *engine);
bool engine_is_halting(const struct engine *engine);
bool engine_reached_target(const struct engine *engine);

/* With `repeats`, the task is the first repeat of the best trial, and the value is the mean. */
struct best_result {
    int64_t task; /* or 0 */
    double value;
};

struct best_result engine_best(const struct engine *engine);

/* True if PREPARE_TASK has yet to list the queue's items. */
bool engine_needs_listing(const struct engine *engine);

/* True if PREPARE_TASK has yet to succeed, so that no other task may start. */
bool engine_needs_prepare(const struct engine *engine);

/* True while FINISH_TASK runs or waits for its worker, so that no other task may start. */
static inline bool engine_is_finishing(const struct engine *engine)
{
    return engine->run.batch.finish.state == FINISH_UNDER_WAY;
}

/* True unless it is the turn of PREPARE_TASK or of FINISH_TASK. */
bool engine_is_in_main_phase(const struct engine *engine);

/* Returns what a task of this phase asks for. */
const struct spec_resources *engine_resources(const struct engine *engine);

/* True if the task is pending and may run in this phase: PREPARE_TASK first, then all others, and
 * FINISH_TASK last. */
bool engine_is_eligible(const struct engine *engine, const struct task *task);

/* True if the run has a metric, and the task is expected to report it. */
bool engine_scores(const struct engine *engine, const struct task_record *task);

/* Returns the key of `budget` that is used up, or NULL. */
const char *engine_exhausted_budget(const struct engine *engine);

/* Returns how many tasks go on one GPU, which is 1 if they do not share. */
int64_t engine_tasks_per_gpu(const struct engine *engine);

/* Returns how many workers `autoscale` wants. */
int64_t engine_autoscaled_workers(const struct engine *engine);

/* Returns how many tasks the user or `autoscale` wants to run at once. */
int64_t engine_wanted_parallel(const struct engine *engine);

/* Returns how many tasks may run at once, within the limits of the backend and the profile. */
int64_t engine_parallel(const struct engine *engine);

/* Returns how many tasks are still to be created, or TASK_SOURCE_ENDLESS. For a queue it counts
 * only the items that are known so far. */
int64_t engine_count_uncreated(const struct engine *engine);
