#include "engine/batch/fail_fast.h"

#include "engine/pause/paused_trials.h"
#include "spec/sweep/repeats.h"

#define MIN_TRIALS 5

int64_t fail_fast_size(const struct engine *engine)
{
    return MAX(MIN_TRIALS * repeats_count_initial(engine->rules.spec), engine_parallel(engine));
}

/* A batch that fails is split into new tasks, so with batches every later task counts. */
static bool is_among_the_first(const struct engine *engine, const struct task *task)
{
    int64_t index = task->row.id - engine->run.batch.fail_fast_from;
    return index >= 0 && (index < fail_fast_size(engine) || engine->rules.spec->items.batch > 1);
}

void fail_fast_count_failure(struct engine *engine, const struct task *task, int change)
{
    if (is_among_the_first(engine, task))
        engine->run.batch.fail_fast_failed += change;
}

bool fail_fast_is_triggered(const struct engine *engine)
{
    const int64_t *counts = engine->run.counts;
    if (counts[TASK_SUCCEEDED] + counts[TASK_PRUNED] + counts[TASK_DIVERGED] +
            paused_trials_count(engine) >
        0)
        return false;
    int64_t failing = engine->run.batch.fail_fast_failed;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        failing +=
            !task_is_finished(task) && task->row.failures > 0 && is_among_the_first(engine, task);
    }
    return failing >= fail_fast_size(engine);
}

void fail_fast_restart(struct engine *engine, int64_t first_task)
{
    engine->run.batch.fail_fast_from = first_task;
    engine->run.batch.fail_fast_failed = 0;
    engine->dirty = true;
}
