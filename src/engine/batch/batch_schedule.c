#include "engine/batch/batch_schedule.h"

#include <inttypes.h>

#include "base/text.h"
#include "engine/attempt.h"
#include "engine/batch/chain.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/finish_step.h"
#include "engine/batch/item_batching.h"
#include "engine/batch/search_sync.h"
#include "engine/batch/trials.h"
#include "engine/gang/gang.h"
#include "engine/gang/ranks.h"
#include "engine/packing/auto_packing.h"
#include "engine/pause/paused_trials.h"
#include "engine/pause/task_pause.h"
#include "engine/resources/gpu_packing.h"
#include "engine/schedule.h"
#include "engine/sharing/quota_sharing.h"
#include "engine/steering/added_tasks.h"
#include "engine/worker_health.h"
#include "engine/worker_pool_sizing.h"

/* No new task is created while this many are waiting for a retry. */
#define MAX_WAITING_TASKS 1024

/* Tasks that exist come before new ones, even those that are still only in the store. */
static bool may_create_task(const struct engine *engine)
{
    int64_t waiting = 0;
    int64_t added = 0;
    for (size_t i = 0; i < engine->task_count; i++) {
        bool is_waiting = engine_is_eligible(engine, engine->tasks[i]);
        waiting += is_waiting;
        added += is_waiting && engine->tasks[i]->row.is_added;
    }
    return engine_is_in_main_phase(engine) && waiting == engine->run.counts[TASK_PENDING] &&
           waiting - added < MAX_WAITING_TASKS && engine_count_uncreated(engine) > 0 &&
           !fail_fast_is_triggered(engine) && !engine->run.batch.lines.ambiguous_lines &&
           !chain_must_wait(engine, NULL);
}

/* Counts the tasks on workers that `autoscale` is draining. They do not count against `parallel`,
 * or the remaining workers would sit idle until they finish. */
static int64_t count_draining_tasks(const struct engine *engine)
{
    int64_t count = 0;
    for (size_t i = 0; i < engine->worker_count && engine->rules.spec->autoscale.max; i++)
        if (engine->workers[i]->row.state == WORKER_DRAINING &&
            !engine->workers[i]->row.for_prepare)
            count += engine->workers[i]->busy;
    return count;
}

/* How many more tasks can start now. */
static int64_t count_free_capacity(const struct engine *engine)
{
    int64_t free_slots = 0;
    for (size_t i = 0; i < engine->worker_count; i++)
        free_slots += worker_pool_free_slots(engine, engine->workers[i]);
    int64_t running = engine->run.counts[TASK_RUNNING] - count_draining_tasks(engine);
    return MIN(free_slots, engine_parallel(engine) - running);
}

int64_t batch_count_startable(const struct engine *engine, int64_t now_ms)
{
    if (engine_is_halting(engine) || !may_create_task(engine))
        return 0;
    int64_t room = count_free_capacity(engine);
    for (size_t i = 0; i < engine->task_count; i++)
        room -= engine_is_eligible(engine, engine->tasks[i]) &&
                engine->tasks[i]->row.not_before_ms <= now_ms &&
                !chain_must_wait(engine, engine->tasks[i]);
    return MAX(MIN(room, engine_count_uncreated(engine)), 0);
}

/* Returns NULL if a queue's next items, or a sweep's next parameters, are not ready yet. */
static struct task *create_task(struct engine *engine)
{
    return engine->rules.spec->kind == SPEC_QUEUE ? item_batching_create_task(engine)
                                                  : trials_create_task(engine);
}

/* Prefers a worker on which the task has not failed. `task` is NULL for a new one. A quarantined
 * worker leaves the first task that it failed to another worker, to show which is at fault. */
static struct worker *choose_worker(const struct engine *engine, const struct task *task,
                                    int64_t now_ms)
{
    struct worker *fallback = NULL;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (worker_pool_free_slots(engine, worker) == 0 ||
            !gpu_packing_admits(engine, worker, task))
            continue;
        bool has_failed = task && worker_health_has_failed(worker, task->row.id);
        bool is_control_task = has_failed && worker->health.failures[0].task == task->row.id;
        if (worker_health_is_quarantined(engine, worker) &&
            (is_control_task || now_ms < worker->health.paused_until_ms))
            continue;
        if (!has_failed)
            return worker;
        fallback = worker;
    }
    return fallback;
}

static bool try_to_start(struct engine *engine, struct task *task, int64_t now_ms)
{
    struct worker *worker = choose_worker(engine, task, now_ms);
    if (!worker) {
        gpu_packing_reserve(engine, task);
        return false;
    }
    attempt_begin(engine, task, worker, now_ms);
    search_sync_update(engine, task);
    return true;
}

/* Starts up to `room` of the pending tasks that were added by hand, or of the others. Returns how
 * many it started, and brings `wake_ms` forward to the next retry. */
static int64_t start_waiting(struct engine *engine, bool added, int64_t room, int64_t now_ms,
                             int64_t *wake_ms)
{
    int64_t started = 0;
    for (size_t i = 0; i < engine->task_count && started < room; i++) {
        struct task *task = engine->tasks[i];
        if (task->row.is_added != added || !engine_is_eligible(engine, task) ||
            chain_must_wait(engine, task))
            continue;
        if (task->row.not_before_ms > now_ms)
            *wake_ms = MIN(*wake_ms, task->row.not_before_ms);
        else
            started += try_to_start(engine, task, now_ms);
    }
    return started;
}

static int64_t assign_tasks(struct engine *engine, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < engine->worker_count; i++) {
        engine->workers[i]->reserved = false;
        if (engine->workers[i]->health.paused_until_ms > now_ms)
            wake_ms = MIN(wake_ms, engine->workers[i]->health.paused_until_ms);
    }

    auto_packing_open(engine, now_ms);
    int64_t room = count_free_capacity(engine);
    if (engine->run.batch.added_tasks > 0)
        room -= start_waiting(engine, true, room, now_ms, &wake_ms);
    room -= start_waiting(engine, false, room, now_ms, &wake_ms);
    for (; room > 0 && may_create_task(engine); room--) {
        struct task *task = choose_worker(engine, NULL, now_ms) ? create_task(engine) : NULL;
        if (!task)
            break;
        if (!try_to_start(engine, task, now_ms))
            search_sync_update(engine, task);
    }
    return wake_ms;
}

static int64_t schedule_gangs(struct engine *engine, int64_t now_ms)
{
    int64_t wake_ms = gang_expire(engine, now_ms);
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        int64_t due_ms =
            task->ranks ? ranks_schedule(engine, task, schedule_stop_grace_ms(engine, task), now_ms)
                        : NEVER_MS;
        wake_ms = MIN(wake_ms, due_ms);
    }
    return wake_ms;
}

static void cancel_pending_tasks(struct engine *engine)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        if (!engine_is_eligible(engine, task) || task_is_auxiliary(&task->row) ||
            task->row.steering == STEERING_KEEP || trials_is_confirming(engine, task->row.id))
            continue;
        if (task_pause_is_just_resumed(task)) {
            task_pause_give_up(engine, task, TARGET_REACHED);
        } else {
            xstrset(&task->row.reason, TARGET_REACHED);
            engine_set_task_state(engine, task, TASK_CANCELLED);
            search_sync_update(engine, task);
        }
    }
}

static int64_t count_unfinished(const struct engine *engine)
{
    return engine->run.counts[TASK_PENDING] + engine->run.counts[TASK_RUNNING];
}

/* True if tasks are still to be created, now or once their items come. */
static bool has_more_to_create(const struct engine *engine)
{
    const struct run_record *run = &engine->run;
    int64_t cap = engine->rules.spec->run_cap;
    bool has_enough =
        engine_reached_target(engine) || (cap && added_tasks_count_others(run) >= cap);
    return engine_count_uncreated(engine) > 0 || (item_batching_is_open(engine) && !has_enough);
}

static bool has_done_all_tasks(const struct engine *engine)
{
    return !engine_needs_prepare(engine) && count_unfinished(engine) == 0 &&
           engine->run.counts[TASK_PAUSED] == 0 && !has_more_to_create(engine);
}

bool batch_tasks_have_ended(const struct engine *engine)
{
    if (count_unfinished(engine) > 0 || engine->run.batch.lines.ambiguous_lines)
        return false;
    return has_done_all_tasks(engine) ||
           (!engine_needs_prepare(engine) && fail_fast_is_triggered(engine));
}

bool batch_is_complete(const struct engine *engine)
{
    return has_done_all_tasks(engine) && !finish_step_is_due(engine);
}

/* It does not wait for failing batches, which would go on splitting down to single items. */
static void halt_if_first_tasks_failed(struct engine *engine)
{
    bool splitting = engine->rules.spec->items.batch > 1 && count_unfinished(engine) > 0 &&
                     engine->run.batch.fail_fast_failed >= fail_fast_size(engine);
    bool idle = count_unfinished(engine) == 0 && has_more_to_create(engine);
    if (!(splitting || idle) || !fail_fast_is_triggered(engine) || finish_step_is_due(engine))
        return;
    AUTO_FREE char *reason =
        xasprintf("the first %" PRId64 " tasks all failed, so the rest were not started",
                  fail_fast_size(engine));
    engine_halt(engine, RUN_FAILED, reason, STOP_GRACE_MS);
}

static char *explain_ambiguity(const struct engine *engine)
{
    return xasprintf("%s is on several kinds of line, and it is not clear which is meant",
                     engine->rules.spec->metric.name);
}

/* It waits for the running tasks to finish, since any choice of lines can score them later. */
static void halt_if_ambiguous(struct engine *engine)
{
    if (!engine->run.batch.lines.ambiguous_lines || engine->run.counts[TASK_RUNNING] > 0)
        return;
    AUTO_FREE char *reason = explain_ambiguity(engine);
    engine_halt(engine, RUN_FAILED, reason, STOP_GRACE_MS);
}

/* How many tasks could run at once now. */
static int64_t count_demand(const struct engine *engine)
{
    if (engine_is_halting(engine))
        return 0;
    if (!engine_is_in_main_phase(engine))
        return 1;
    if (engine->run.batch.lines.ambiguous_lines)
        return engine->run.counts[TASK_RUNNING];
    int64_t parallel = engine_parallel(engine);
    int64_t uncreated =
        fail_fast_is_triggered(engine) ? 0 : MIN(engine_count_uncreated(engine), parallel);
    return MIN(count_unfinished(engine) - count_draining_tasks(engine) + uncreated, parallel);
}

/* Returns why the run has failed, or NULL if it has succeeded. */
static char *explain_failure(const struct engine *engine)
{
    const struct run_record *run = &engine->run;
    int64_t failed = run->counts[TASK_FAILED];
    int64_t items = run->batch.items_done + run->batch.items_failed + run->batch.items_cancelled;
    if (run->batch.items_failed > 0)
        return xasprintf("%" PRId64 " of %" PRId64 " item%s failed", run->batch.items_failed, items,
                         text_plural(items));
    if (failed > 0)
        return xasprintf("%" PRId64 " of %" PRId64 " task%s failed", failed, run->last_task,
                         text_plural(run->last_task));
    if (run->counts[TASK_DIVERGED] > 0 && run->counts[TASK_SUCCEEDED] == 0)
        return xstrdup("every task diverged: its last report was NaN or infinite");
    const struct trial_totals *trials =
        engine->batch.trials ? trial_table_totals(engine->batch.trials) : NULL;
    if (trials && trials->diverged > 0 && trials->complete == 0 && !trials->best)
        return xstrdup("every trial that was repeated diverged in some repeat");
    return NULL;
}

/* Takes `reason`, which is NULL if the tasks have done well, and returns the run's. */
static char *add_finish_failure(const struct engine *engine, char *reason)
{
    const char *failure = finish_step_failure(engine);
    if (!failure)
        return reason;
    AUTO_FREE char *of_tasks = reason;
    return xasprintf("%s%sfinish failed: %s", of_tasks ? of_tasks : "", of_tasks ? ", and " : "",
                     failure);
}

static void end_run(struct engine *engine)
{
    struct run_record *run = &engine->run;
    if (engine_is_halting(engine) && (!batch_is_complete(engine) || run->batch.in_redis)) {
        engine_finish(engine, run->halt_as);
        return;
    }
    if (run->batch.paused_by_hand > 0) {
        xstrset(&run->reason, ONLY_PAUSED_TASKS);
        engine_finish(engine, RUN_STOPPED);
        return;
    }
    free(run->reason);
    run->reason = run->batch.lines.ambiguous_lines
                      ? explain_ambiguity(engine)
                      : add_finish_failure(engine, explain_failure(engine));
    engine_finish(engine, run->reason ? RUN_FAILED : RUN_SUCCEEDED);
}

int64_t batch_schedule(struct engine *engine, int64_t now_ms)
{
    if (engine_reached_target(engine))
        cancel_pending_tasks(engine);
    chain_halt_if_broken(engine);
    halt_if_ambiguous(engine);
    halt_if_first_tasks_failed(engine);
    if (!engine_is_halting(engine) && !engine_is_finishing(engine) && finish_step_is_due(engine))
        return now_ms; /* persist_refill() begins it. */
    int64_t sharing_ms = quota_sharing_schedule_batch(engine, count_demand(engine), now_ms);
    worker_pool_enlarge(engine, now_ms);
    schedule_cancel_attempts(engine);
    bool starts_none = engine_is_halting(engine) || engine->run.batch.lines.ambiguous_lines;
    int64_t retry_ms = starts_none ? NEVER_MS : assign_tasks(engine, now_ms);
    int64_t gangs_ms = schedule_gangs(engine, now_ms);

    int64_t demand = count_demand(engine);
    int64_t start_ms = worker_pool_resize(engine, demand, now_ms);
    bool expects_work = has_more_to_create(engine) || paused_trials_count(engine) > 0;
    bool must_wait = engine->batch.item_buffer.busy || (expects_work && !engine_is_halting(engine));
    if (demand == 0 && engine->worker_count == 0 && !must_wait)
        end_run(engine);
    int64_t pause_ms = MIN(task_pause_wake_ms(engine), paused_trials_wake_ms(engine, now_ms));
    return MIN(MIN(MIN(retry_ms, gangs_ms), MIN(start_ms, sharing_ms)), pause_ms);
}
