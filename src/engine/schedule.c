#include "engine/schedule.h"

#include <inttypes.h>

#include "base/text.h"
#include "engine/attempt.h"
#include "engine/batch/batching.h"
#include "engine/batch/chain.h"
#include "engine/batch/fail_fast.h"
#include "engine/gang/gang.h"
#include "engine/gang/ranks.h"
#include "engine/resources/autoscale.h"
#include "engine/resources/gpu_packing.h"
#include "engine/resources/worker_usage.h"
#include "engine/service/replica.h"
#include "engine/service/rollout.h"
#include "engine/worker_health.h"
#include "engine/worker_pool.h"

/* With this many tasks waiting to be tried again, no new one is made. */
#define MAX_WAITING_TASKS 1024

/* Tasks that exist come before new ones, even those that are still only in the store. */
static bool may_make_task(const struct ledger *ledger)
{
    int64_t waiting = 0;
    for (size_t i = 0; i < ledger->task_count; i++)
        waiting += ledger_is_eligible(ledger, ledger->tasks[i]);
    return !ledger_needs_prepare(ledger) && waiting == ledger->run.counts[TASK_PENDING] &&
           waiting < MAX_WAITING_TASKS && ledger_unmade(ledger) > 0 && !probation_holds(ledger) &&
           !ledger->run.lines.rivals && !chain_holds_back(ledger, NULL);
}

/* Tasks on the workers that `autoscale` has let go. Those that stay must not idle for them. */
static int64_t count_stragglers(const struct ledger *ledger)
{
    int64_t count = 0;
    for (size_t i = 0; i < ledger->worker_count && ledger->rules.spec->autoscale.max; i++)
        if (ledger->workers[i]->row.state == WORKER_DRAINING &&
            !ledger->workers[i]->row.for_prepare)
            count += ledger->workers[i]->busy;
    return count;
}

/* How many more tasks can start now. */
static int64_t count_room(const struct ledger *ledger)
{
    int64_t free_slots = 0;
    for (size_t i = 0; i < ledger->worker_count; i++)
        free_slots += pool_free_slots(ledger, ledger->workers[i]);
    int64_t running = ledger->run.counts[TASK_RUNNING] - count_stragglers(ledger);
    return MIN(free_slots, ledger_parallel(ledger) - running);
}

int64_t schedule_count_openings(const struct ledger *ledger, int64_t now_ms)
{
    if (ledger_is_halting(ledger) || !may_make_task(ledger))
        return 0;
    int64_t room = count_room(ledger);
    for (size_t i = 0; i < ledger->task_count; i++)
        room -= ledger_is_eligible(ledger, ledger->tasks[i]) &&
                ledger->tasks[i]->row.not_before_ms <= now_ms;
    return MAX(MIN(room, ledger_unmade(ledger)), 0);
}

/* NULL if a queue's next items, or a sweep's next parameters, have not come yet. */
static struct task *make_task(struct ledger *ledger)
{
    struct run_record *run = &ledger->run;
    if (ledger->rules.spec->kind == SPEC_QUEUE)
        return intake_make_task(ledger);
    if (!source_is_ready(ledger->rules.source, run->cursor))
        return NULL;
    json_t *params = source_next(ledger->rules.source, &run->cursor);
    return ledger_create_task(ledger, ++run->last_task, params);
}

/* For a task that exists, prefers a worker on which it has not failed. `task` is NULL for a new
 * one. */
static struct worker *choose_worker(const struct ledger *ledger, const struct task *task,
                                    int64_t now_ms)
{
    struct worker *second_best = NULL;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        if (pool_free_slots(ledger, worker) == 0 || !sharing_admits(ledger, worker, task))
            continue;
        bool struck = task && blame_has_struck(worker, task->row.id);
        bool witness = struck && worker->strikes[0].task == task->row.id;
        if (blame_is_sidelined(ledger, worker) && (witness || now_ms < worker->benched_until_ms))
            continue;
        if (!struck)
            return worker;
        second_best = worker;
    }
    return second_best;
}

static int64_t assign_tasks(struct ledger *ledger, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        ledger->workers[i]->reserved = false;
        if (ledger->workers[i]->benched_until_ms > now_ms)
            wake_ms = MIN(wake_ms, ledger->workers[i]->benched_until_ms);
    }

    int64_t room = count_room(ledger);
    for (size_t i = 0; i < ledger->task_count && room > 0; i++) {
        struct task *task = ledger->tasks[i];
        if (!ledger_is_eligible(ledger, task) || chain_holds_back(ledger, task))
            continue;
        if (task->row.not_before_ms > now_ms) {
            wake_ms = MIN(wake_ms, task->row.not_before_ms);
            continue;
        }
        struct worker *worker = choose_worker(ledger, task, now_ms);
        if (worker) {
            attempt_begin(ledger, task, worker, now_ms);
            room--;
        } else if (task->row.crowd) {
            sharing_reserve(ledger, task);
        }
    }
    for (; room > 0 && may_make_task(ledger); room--) {
        struct worker *worker = choose_worker(ledger, NULL, now_ms);
        struct task *task = worker ? make_task(ledger) : NULL;
        if (!task)
            break;
        attempt_begin(ledger, task, worker, now_ms);
    }
    return wake_ms;
}

/* NEVER_MS if the task is to go on. */
static int64_t grace_of(const struct ledger *ledger, const struct task *task)
{
    if (ledger_is_halting(ledger))
        return ledger->stop_grace_ms;
    if (task->row.rewinding)
        return 0;
    const struct worker *host =
        ledger->rules.spec->kind == SPEC_SERVICE ? ledger_worker(ledger, task->row.worker) : NULL;
    return task->row.pruning || (host && host->row.state == WORKER_DRAINING) ? STOP_GRACE_MS
                                                                             : NEVER_MS;
}

static void cancel_running_tasks(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->task_count; i++) {
        struct task *task = ledger->tasks[i];
        if (task->row.state != TASK_RUNNING || task->ranks ||
            task->cancel_grace_ms <= grace_of(ledger, task))
            continue;
        task->cancel_grace_ms = grace_of(ledger, task);
        ledger_act(ledger, (struct action){ ACTION_CANCEL, task->row.worker,
                                            .cancel = { task_attempt(task), task->cancel_grace_ms,
                                                        task->row.pruning } });
    }
}

static int64_t direct_gangs(struct ledger *ledger, int64_t now_ms)
{
    int64_t wake_ms = gang_expire(ledger, now_ms);
    for (size_t i = 0; i < ledger->task_count; i++) {
        struct task *task = ledger->tasks[i];
        int64_t due_ms =
            task->ranks ? ranks_direct(ledger, task, grace_of(ledger, task), now_ms) : NEVER_MS;
        wake_ms = MIN(wake_ms, due_ms);
    }
    return wake_ms;
}

static void cancel_pending_tasks(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->task_count; i++) {
        struct task *task = ledger->tasks[i];
        if (ledger_is_eligible(ledger, task)) {
            xstrset(&task->row.reason, "the target was reached");
            ledger_set_task_state(ledger, task, TASK_CANCELLED);
        }
    }
}

static int64_t count_open(const struct ledger *ledger)
{
    return ledger->run.counts[TASK_PENDING] + ledger->run.counts[TASK_RUNNING];
}

/* True if tasks are still to be made, now or once their items come. */
static bool has_more_to_make(const struct ledger *ledger)
{
    const struct run_record *run = &ledger->run;
    int64_t cap = ledger->rules.spec->run_cap;
    bool has_enough = ledger_reached_target(ledger) ||
                      (cap && run->last_task - run->counts[TASK_CANCELLED] >= cap);
    return ledger_unmade(ledger) > 0 || (intake_is_open(ledger) && !has_enough);
}

bool schedule_is_spent(const struct ledger *ledger)
{
    return ledger->rules.spec->kind != SPEC_SERVICE && !ledger_needs_prepare(ledger) &&
           count_open(ledger) == 0 && !has_more_to_make(ledger);
}

/* Batches would go on splitting, down to every last item, so they are not waited for. */
static void halt_if_hopeless(struct ledger *ledger)
{
    bool splitting = ledger->rules.spec->items.batch > 1 && count_open(ledger) > 0 &&
                     ledger->run.probation_failed >= probation_size(ledger);
    bool idle = count_open(ledger) == 0 && has_more_to_make(ledger);
    if (!(splitting || idle) || !probation_holds(ledger))
        return;
    AUTO_FREE char *reason =
        xasprintf("the first %" PRId64 " tasks all failed, so the rest were not started",
                  probation_size(ledger));
    ledger_halt(ledger, RUN_FAILED, reason, STOP_GRACE_MS);
}

static char *explain_rivals(const struct ledger *ledger)
{
    return xasprintf("%s is on several kinds of line, and it is not clear which is meant",
                     ledger->rules.spec->metric.name);
}

/* The tasks that are running go on to their end, since any choice of lines can score them. */
static void halt_if_ambiguous(struct ledger *ledger)
{
    if (!ledger->run.lines.rivals || ledger->run.counts[TASK_RUNNING] > 0)
        return;
    AUTO_FREE char *reason = explain_rivals(ledger);
    ledger_halt(ledger, RUN_FAILED, reason, STOP_GRACE_MS);
}

/* How many tasks could run at once now. */
static int64_t count_demand(const struct ledger *ledger)
{
    if (ledger_is_halting(ledger))
        return 0;
    if (ledger_needs_prepare(ledger))
        return 1;
    if (ledger->run.lines.rivals)
        return ledger->run.counts[TASK_RUNNING];
    int64_t parallel = ledger_parallel(ledger);
    int64_t unmade = probation_holds(ledger) ? 0 : MIN(ledger_unmade(ledger), parallel);
    return MIN(count_open(ledger) - count_stragglers(ledger) + unmade, parallel);
}

/* NULL if the run has succeeded. */
static char *explain_failure(const struct run_record *run)
{
    int64_t failed = run->counts[TASK_FAILED];
    int64_t items = run->items_done + run->items_failed;
    if (run->items_failed > 0)
        return xasprintf("%" PRId64 " of %" PRId64 " item%s failed", run->items_failed, items,
                         text_plural(items));
    if (failed > 0)
        return xasprintf("%" PRId64 " of %" PRId64 " task%s failed", failed, run->last_task,
                         text_plural(run->last_task));
    if (run->counts[TASK_DIVERGED] > 0 && run->counts[TASK_SUCCEEDED] == 0)
        return xstrdup("every task diverged: its last report was NaN or infinite");
    return NULL;
}

static void finish(struct ledger *ledger)
{
    struct run_record *run = &ledger->run;
    if (ledger_is_halting(ledger) && (!schedule_is_spent(ledger) || run->in_redis)) {
        run->state = run->halt_as;
    } else {
        free(run->reason);
        run->reason = run->lines.rivals ? explain_rivals(ledger) : explain_failure(run);
        run->state = run->reason ? RUN_FAILED : RUN_SUCCEEDED;
    }
    if (!run->rollout_failure)
        run->served_revision = 0;
    else if (!run->reason && run->served_revision)
        run->reason = xasprintf("revision %" PRId64 " was failing, so a resume goes back to "
                                "revision %" PRId64 "; a retry starts the failing one",
                                run->replica_revision, run->served_revision);
    else if (!run->reason)
        run->reason = xasprintf("revision %" PRId64 " was failing, and is what a resume starts; "
                                "run a corrected file instead",
                                run->replica_revision);
    run->halt_as = RUN_RUNNING;
    xstrset(&run->rollout_failure, NULL);
    ledger->dirty = true;
}

static int64_t run_service(struct ledger *ledger, int64_t now_ms)
{
    int64_t rollout_ms = rollout_run(ledger, now_ms);
    int64_t restart_ms = replicas_run(ledger, now_ms);
    cancel_running_tasks(ledger);
    if (ledger_is_halting(ledger) && ledger->worker_count == 0)
        finish(ledger);
    return MIN(rollout_ms, restart_ms);
}

static int64_t run_tasks(struct ledger *ledger, int64_t now_ms)
{
    if (ledger_reached_target(ledger))
        cancel_pending_tasks(ledger);
    chain_halt_if_broken(ledger);
    halt_if_ambiguous(ledger);
    halt_if_hopeless(ledger);
    pool_enlarge(ledger, now_ms);
    cancel_running_tasks(ledger);
    bool starts_none = ledger_is_halting(ledger) || ledger->run.lines.rivals;
    int64_t retry_ms = starts_none ? NEVER_MS : assign_tasks(ledger, now_ms);
    int64_t gangs_ms = direct_gangs(ledger, now_ms);

    int64_t demand = count_demand(ledger);
    int64_t start_ms = pool_resize(ledger, demand, now_ms);
    bool awaits_items =
        ledger->intake.busy || (has_more_to_make(ledger) && !ledger_is_halting(ledger));
    if (demand == 0 && ledger->worker_count == 0 && !awaits_items)
        finish(ledger);
    return MIN(MIN(retry_ms, gangs_ms), start_ms);
}

int64_t schedule_run(struct ledger *ledger, int64_t now_ms)
{
    if (!ledger_is_active(ledger))
        return NEVER_MS;
    usage_pass_time(ledger, now_ms);
    int64_t silence_ms = pool_expire(ledger, now_ms);
    int64_t scale_ms = autoscale_run(ledger, now_ms);
    int64_t wake_ms = ledger->rules.spec->kind == SPEC_SERVICE ? run_service(ledger, now_ms)
                                                               : run_tasks(ledger, now_ms);
    return MIN(wake_ms, MIN(silence_ms, scale_ms));
}
