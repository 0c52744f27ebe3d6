#include "engine/steering/task_steering.h"

#include <math.h>

#include "engine/batch/chain.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/search_sync.h"
#include "engine/checkpoint_retention.h"
#include "engine/metrics/report_processing.h"
#include "engine/pause/paused_trials.h"
#include "engine/pause/task_pause.h"
#include "engine/persist.h"
#include "engine/steering/added_tasks.h"
#include "engine/workload_ops.h"

/* With no time at all, the agent would abandon the task's files. */
#define SHORTEST_GRACE_MS 1

const char *task_command_name(enum task_command command)
{
    static const char *const names[] = { "cancel", "pause", "resume", "retry" };
    return names[command];
}

const char *task_command_participle(enum task_command command)
{
    static const char *const participles[] = { "cancelled", "paused", "resumed", "retried" };
    return participles[command];
}

static const char *describe_state(const struct task_record *task)
{
    static const char *const states[] = {
        [TASK_PENDING] = "is waiting to run", [TASK_RUNNING] = "is running",
        [TASK_SUCCEEDED] = "has succeeded",   [TASK_PRUNED] = "was pruned",
        [TASK_DIVERGED] = "has diverged",     [TASK_FAILED] = "has failed",
        [TASK_CANCELLED] = "was cancelled",   [TASK_PAUSED] = "is paused",
    };
    if (task->state == TASK_RUNNING && task->steering == STEERING_CANCEL)
        return "is still being cancelled";
    return task->state == TASK_RUNNING && task->pruning ? "is being pruned" : states[task->state];
}

bool task_steering_has_state_for(const struct task_record *task, enum task_command command)
{
    bool is_open = !task_state_has_ended(task->state) && !task->pruning;
    switch (command) {
    case COMMAND_CANCEL:
        return is_open;
    case COMMAND_PAUSE:
        return is_open && task->steering != STEERING_CANCEL && !task_is_paused_by_hand(task);
    case COMMAND_RESUME:
        return task->state == TASK_PAUSED || task->steering == STEERING_PAUSE;
    case COMMAND_RETRY:
        break;
    }
    return task->state == TASK_FAILED || task->state == TASK_CANCELLED ||
           task->state == TASK_PRUNED;
}

const char *task_steering_find_obstacle(const struct engine *engine, const struct task_record *task,
                                        enum task_command command)
{
    if (!task_steering_has_state_for(task, command))
        return describe_state(task);
    if (!task_command_restarts(command))
        return NULL;
    if (task->state == TASK_CANCELLED && chain_includes(engine, task))
        return "was left out of the chain, whose items run only in order";
    if (task->state == TASK_CANCELLED && task->items && !task_is_cancelled_by_hand(task))
        return "was cancelled by drover, and other tasks may have its items";
    AUTO_JSON json_t *params = json_loads(task->params, 0, NULL);
    bool fits = space_has_parameters(&engine->rules.spec->space, params);
    return fits ? NULL : "has other parameters than the file has now";
}

void task_steering_count(struct engine *engine, const struct task_record *task, int sign)
{
    struct batch_record *batch = &engine->run.batch;
    if (task_is_paused_by_hand(task)) {
        batch->paused_by_hand += sign;
    } else if (task_is_cancelled_by_hand(task)) {
        batch->cancelled_by_hand += task->is_added ? 0 : sign;
        batch->items_cancelled += sign * task->item_count;
    }
}

/* What a task counts as depends on its mark as well as on its state. */
static void set_mark(struct engine *engine, struct task *task, enum steering steering)
{
    engine_workload(engine)->count_task(engine, &task->row, -1);
    task->row.steering = steering;
    engine_workload(engine)->count_task(engine, &task->row, 1);
    engine_mark_dirty(engine, task);
}

/* The task is not running. */
static void take_marked_state(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    bool is_cancelled = row->steering == STEERING_CANCEL;
    row->value = isfinite(row->assessment.score) ? row->assessment.score : NAN;
    xstrset(&row->reason, is_cancelled ? "cancelled by hand" : "paused by hand");
    engine_set_task_state(engine, task, is_cancelled ? TASK_CANCELLED : TASK_PAUSED);
}

static void stop(struct engine *engine, struct task *task, enum steering steering)
{
    struct task_record *row = &task->row;
    if (row->state != TASK_PAUSED && row->pause.phase == PAUSE_STOPPING)
        row->pause.phase = PAUSE_NONE;
    row->pause.is_probe = false;
    row->pause.step_ms = NAN; /* The time that it waits says nothing about the cost of a restart. */
    set_mark(engine, task, steering);
    if (row->state != TASK_RUNNING)
        take_marked_state(engine, task);
}

/* The reports of a task that is being pruned are ignored, so its last save may be ahead of them. */
static void forget_pruned_work(struct engine *engine, struct task *task)
{
    report_processing_open(engine, task);
    checkpoint_retention_drop_from(engine, task, ALL_COMMITS);
    report_processing_truncate(engine, task, 0, 0);
    task->row.may_resume = false;
    task->row.pause = (struct pause_record){ 0 };
    engine->run.batch.lines.needs_scoring |= engine->run.batch.best_task == task->row.id;
}

static void restart(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    set_mark(engine, task, STEERING_KEEP);
    if (row->state == TASK_RUNNING)
        return;
    if (row->state == TASK_PRUNED)
        forget_pruned_work(engine, task);
    if (task_is_finished(task))
        row->failures = row->interruptions = 0;
    row->not_before_ms = 0;
    row->unscored = false;
    row->value = NAN;
    xstrset(&row->reason, NULL);
    if (row->pause.phase == PAUSE_STOPPING)
        task_pause_resume(engine, task); /* Early stopping had paused it first. */
    else
        engine_set_task_state(engine, task, TASK_PENDING);
}

void task_steering_apply(struct engine *engine, struct task *task, enum task_command command)
{
    if (task_command_restarts(command)) {
        restart(engine, task);
        if (persist_is_outdated(engine, &task->row))
            added_tasks_mark(engine, task);
    } else {
        stop(engine, task, command == COMMAND_CANCEL ? STEERING_CANCEL : STEERING_PAUSE);
    }
    search_sync_update(engine, task);
    paused_trials_request_review(engine);

    /* One of the first tasks might now never fail, and a broken run would then never halt. */
    fail_fast_restart(engine, engine->run.last_task + 1);
}

int64_t task_steering_stop_grace_ms(const struct task *task)
{
    if (!task_is_stopped_by_hand(&task->row))
        return NEVER_MS;
    return task->kills_at_once ? SHORTEST_GRACE_MS : STOP_GRACE_MS;
}

/* The exception is an ending that says that the attempt's work must not be kept. */
struct ending task_steering_filter_ending(const struct task *task, struct ending ending)
{
    if (task->row.steering == STEERING_CANCEL && ending.outcome != OUTCOME_BAD_FOLDER)
        ending.outcome = OUTCOME_CANCELLED;
    return ending;
}

static void amend_event(struct engine *engine, const struct task_record *row)
{
    struct event_record *event = &engine->events[engine->event_count - 1];
    while (event->task != row->id)
        event--;
    event->state = row->state;
    xstrset(&event->text, "by hand");
}

/* A task that was to be paused may have ended for good first. */
void task_steering_on_ending(struct engine *engine, struct task *task)
{
    if (!task_is_stopped_by_hand(&task->row))
        return;
    if (task->row.state == TASK_PENDING) {
        take_marked_state(engine, task);
        amend_event(engine, &task->row);
    } else {
        set_mark(engine, task, STEERING_KEEP);
    }
    task->kills_at_once = false;
    search_sync_update(engine, task);
}
