#include "engine/batch/fail_fast.h"

#define FEWEST_TASKS 5

int64_t probation_size(const struct ledger *ledger)
{
    return MAX(FEWEST_TASKS, ledger_parallel(ledger));
}

/* The first batches are split rather than failed, so there any task counts. */
static bool is_among_the_first(const struct ledger *ledger, const struct task *task)
{
    int64_t place = task->row.id - ledger->run.probation_from;
    return place >= 0 && (place < probation_size(ledger) || ledger->rules.spec->items.batch > 1);
}

void probation_count_failure(struct ledger *ledger, const struct task *task, int change)
{
    if (is_among_the_first(ledger, task))
        ledger->run.probation_failed += change;
}

bool probation_holds(const struct ledger *ledger)
{
    const int64_t *counts = ledger->run.counts;
    if (counts[TASK_SUCCEEDED] + counts[TASK_PRUNED] + counts[TASK_DIVERGED] > 0)
        return false;
    int64_t failing = ledger->run.probation_failed;
    for (size_t i = 0; i < ledger->task_count; i++) {
        const struct task *task = ledger->tasks[i];
        failing +=
            !task_is_finished(task) && task->row.failures > 0 && is_among_the_first(ledger, task);
    }
    return failing >= probation_size(ledger);
}

void probation_restart(struct ledger *ledger, int64_t first_task)
{
    ledger->run.probation_from = first_task;
    ledger->run.probation_failed = 0;
    ledger->dirty = true;
}
