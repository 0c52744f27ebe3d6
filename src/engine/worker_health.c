#include "engine/worker_health.h"

#include <inttypes.h>

#include "engine/batch/fail_fast.h"
#include "engine/gang/gang.h"

#define SUSPECT_STRIKES 3
#define LONGEST_BENCH_MS MINUTE_MS

static size_t find_strike(const struct worker *worker, int64_t task)
{
    size_t index = 0;
    while (index < worker->strike_count && worker->strikes[index].task != task)
        index++;
    return index;
}

bool blame_has_struck(const struct worker *worker, int64_t task)
{
    return find_strike(worker, task) < worker->strike_count;
}

static void forgive(struct worker *worker, int64_t task)
{
    size_t index = find_strike(worker, task);
    if (index < worker->strike_count)
        worker->strikes[index] = worker->strikes[--worker->strike_count];
}

static void refund(struct ledger *ledger, const struct strike *strike)
{
    struct task *task = ledger_task(ledger, strike->task);
    if (!task)
        return;
    if (task->row.state == TASK_FAILED) {
        probation_count_failure(ledger, task, -1);
        ledger_set_task_state(ledger, task, TASK_PENDING);
    }
    task->row.failures = MAX(task->row.failures - strike->charges, 0);
    task->row.not_before_ms = 0;
    ledger_touch(ledger, task);
}

static void convict_if_proven(struct ledger *ledger, struct worker *worker, int64_t now_ms)
{
    bool proven = false;
    for (size_t i = 0; i < worker->strike_count; i++)
        proven = proven || worker->strikes[i].proven;
    if (!proven || worker->strike_count < SUSPECT_STRIKES)
        return;

    ledger_notice(ledger, now_ms,
                  "worker %" PRId64 " is retired: it failed %zu tasks in a row, and others can run "
                  "them. Those failures are not charged",
                  worker->row.id, worker->strike_count);
    for (size_t i = 0; i < worker->strike_count; i++)
        refund(ledger, &worker->strikes[i]);
    worker->strike_count = 0;
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (gang_is_shared(ledger->workers[i], worker))
            ledger_act(ledger, (struct action){ .kind = ACTION_AVOID_WORKER,
                                                .worker = ledger->workers[i]->row.id });
    if (worker->row.state == WORKER_ACTIVE)
        ledger_set_worker_state(ledger, worker, WORKER_DRAINING);
}

void blame_on_failure(struct ledger *ledger, struct worker *worker, const struct task *task,
                      int64_t now_ms)
{
    if (ledger->rules.spec->retries == 0 || task->row.id == PREPARE_TASK)
        return;
    /* A task that fails on two workers tells against neither. */
    bool failed_elsewhere = false;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        if (ledger->workers[i] != worker && blame_has_struck(ledger->workers[i], task->row.id)) {
            forgive(ledger->workers[i], task->row.id);
            failed_elsewhere = true;
        }
    }
    size_t index = find_strike(worker, task->row.id);
    if (index < worker->strike_count) {
        worker->strikes[index].charges++;
    } else if (!failed_elsewhere && task->row.failures == 1 && index < MAX_STRIKES) {
        worker->strikes[worker->strike_count++] = (struct strike){ task->row.id, 1, false };
        int64_t excess = (int64_t)worker->strike_count - SUSPECT_STRIKES + 1;
        worker->benched_until_ms = now_ms + MIN(excess * SECOND_MS, LONGEST_BENCH_MS);
    }
    convict_if_proven(ledger, worker, now_ms);
}

void blame_on_success(struct ledger *ledger, struct worker *worker, const struct task *task,
                      int64_t now_ms)
{
    worker->strike_count = 0;
    worker->vouched = worker->vouched || task->row.failures == 0;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *other = ledger->workers[i];
        if (!blame_has_struck(other, task->row.id))
            continue;
        /* Where every task needs a second try, success at the second try proves nothing. */
        if (worker->vouched)
            other->strikes[find_strike(other, task->row.id)].proven = true;
        else
            forgive(other, task->row.id);
        convict_if_proven(ledger, other, now_ms);
    }
}

bool blame_is_sidelined(const struct ledger *ledger, const struct worker *worker)
{
    if (worker->strike_count < SUSPECT_STRIKES)
        return false;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        const struct worker *other = ledger->workers[i];
        if (other->row.state == WORKER_ACTIVE && other->strike_count < SUSPECT_STRIKES &&
            other->rank == 0 && gang_is_complete(ledger, other))
            return true;
    }
    return false;
}

bool blame_needs(const struct ledger *ledger, int64_t task)
{
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (blame_has_struck(ledger->workers[i], task))
            return true;
    return false;
}
