#include "engine/worker_health.h"

#include <inttypes.h>

#include "engine/batch/fail_fast.h"
#include "engine/batch/search_sync.h"
#include "engine/gang/gang.h"

#define QUARANTINE_FAILURES 3
#define LONGEST_PAUSE_MS MINUTE_MS

static size_t find_failure(const struct worker *worker, int64_t task)
{
    size_t index = 0;
    while (index < worker->health.failure_count && worker->health.failures[index].task != task)
        index++;
    return index;
}

bool worker_health_has_failed(const struct worker *worker, int64_t task)
{
    return find_failure(worker, task) < worker->health.failure_count;
}

static void forget_failure(struct worker *worker, int64_t task)
{
    size_t index = find_failure(worker, task);
    if (index < worker->health.failure_count)
        worker->health.failures[index] = worker->health.failures[--worker->health.failure_count];
}

static void refund(struct engine *engine, const struct worker_failure *failure)
{
    struct task *task = engine_task(engine, failure->task);
    if (!task)
        return;
    if (task->row.state == TASK_FAILED) {
        fail_fast_count_failure(engine, task, -1);
        engine_set_task_state(engine, task, TASK_PENDING);
        search_sync_update(engine, task);
    }
    task->row.failures = MAX(task->row.failures - failure->charges, 0);
    task->row.not_before_ms = 0;
    engine_mark_dirty(engine, task);
}

static void retire_if_faulty(struct engine *engine, struct worker *worker, int64_t now_ms)
{
    bool succeeded_elsewhere = false;
    for (size_t i = 0; i < worker->health.failure_count; i++)
        succeeded_elsewhere = succeeded_elsewhere || worker->health.failures[i].succeeded_elsewhere;
    if (!succeeded_elsewhere || worker->health.failure_count < QUARANTINE_FAILURES)
        return;

    engine_notice(engine, now_ms,
                  "worker %" PRId64 " is retired: it failed %zu tasks in a row, and others can run "
                  "them. Those failures are not charged",
                  worker->row.id, worker->health.failure_count);
    for (size_t i = 0; i < worker->health.failure_count; i++)
        refund(engine, &worker->health.failures[i]);
    worker->health.failure_count = 0;
    for (size_t i = 0; i < engine->worker_count; i++)
        if (gang_is_same(engine->workers[i], worker))
            engine_add_action(engine, (struct action){ .kind = ACTION_AVOID_WORKER,
                                                       .worker = engine->workers[i]->row.id });
    if (worker->row.state == WORKER_ACTIVE)
        engine_set_worker_state(engine, worker, WORKER_DRAINING);
}

void worker_health_on_failure(struct engine *engine, struct worker *worker, const struct task *task,
                              int64_t now_ms)
{
    if (engine->rules.spec->retries == 0)
        return;
    /* A task that fails on two workers is evidence against neither. */
    bool failed_elsewhere = false;
    for (size_t i = 0; i < engine->worker_count; i++) {
        if (engine->workers[i] != worker &&
            worker_health_has_failed(engine->workers[i], task->row.id)) {
            forget_failure(engine->workers[i], task->row.id);
            failed_elsewhere = true;
        }
    }
    size_t index = find_failure(worker, task->row.id);
    if (index < worker->health.failure_count) {
        worker->health.failures[index].charges++;
    } else if (!failed_elsewhere && task->row.failures == 1 && index < MAX_WORKER_FAILURES) {
        worker->health.failures[worker->health.failure_count++] =
            (struct worker_failure){ task->row.id, 1, false };
        int64_t excess = (int64_t)worker->health.failure_count - QUARANTINE_FAILURES + 1;
        worker->health.paused_until_ms = now_ms + MIN(excess * SECOND_MS, LONGEST_PAUSE_MS);
    }
    retire_if_faulty(engine, worker, now_ms);
}

void worker_health_on_success(struct engine *engine, struct worker *worker, const struct task *task,
                              int64_t now_ms)
{
    worker->health.failure_count = 0;
    worker->health.has_first_try_success =
        worker->health.has_first_try_success || task->row.failures == 0;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *other = engine->workers[i];
        if (!worker_health_has_failed(other, task->row.id))
            continue;
        /* Where every task needs a second try, success at the second try proves nothing. */
        if (worker->health.has_first_try_success)
            other->health.failures[find_failure(other, task->row.id)].succeeded_elsewhere = true;
        else
            forget_failure(other, task->row.id);
        retire_if_faulty(engine, other, now_ms);
    }
}

bool worker_health_is_quarantined(const struct engine *engine, const struct worker *worker)
{
    if (worker->health.failure_count < QUARANTINE_FAILURES)
        return false;
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *other = engine->workers[i];
        if (other->row.state == WORKER_ACTIVE &&
            other->health.failure_count < QUARANTINE_FAILURES && other->rank == 0 &&
            gang_is_complete(engine, other))
            return true;
    }
    return false;
}

bool worker_health_may_refund(const struct engine *engine, int64_t task)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        if (worker_health_has_failed(engine->workers[i], task))
            return true;
    return false;
}
