#include "engine/batch/search_budget.h"

#include "search/trial_table.h"
#include "spec/sweep/sweep_controls.h"

double search_budget_gpus_per_task(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    return (double)(spec->resources.gpus * MAX(spec->nodes, 1)) /
           (double)engine_tasks_per_gpu(engine);
}

/* The budget is for trials, so what `finish` took is not charged to those that are added later. */
static struct spec_budget time_used(const struct run_record *run)
{
    const struct finish_record *finish = &run->batch.finish;
    return (struct spec_budget){ .time_ms = run->elapsed_ms - finish->elapsed_ms,
                                 .gpu_hours = (double)(run->gpu_ms - finish->gpu_ms) / HOUR_MS };
}

/* The repeats wait for the trials that are running, so the reserve has one more task for each slot.
 * It does not shrink as the repeats are made, since a new trial could bring new finalists. */
struct spec_budget search_budget_used(const struct engine *engine)
{
    struct spec_budget used = time_used(&engine->run);
    used.failures = engine->run.counts[TASK_FAILED];
    if (!engine->batch.trials)
        return used;
    const struct spec_repeats *repeats = &engine->rules.spec->repeats;
    const struct trial_totals *totals = trial_table_totals(engine->batch.trials);
    int64_t slots = MAX(engine_parallel(engine), 1);
    int64_t tasks = slots + MIN(repeats->confirm, totals->trials + 1) * (repeats->count - 1);
    used.time_ms += (tasks + slots - 1) / slots * totals->finalist_ms;
    used.gpu_hours +=
        (double)(tasks * totals->finalist_ms) * search_budget_gpus_per_task(engine) / HOUR_MS;
    used.failures = totals->failed;
    return used;
}

/* Failures say nothing against the trials that have succeeded. */
const char *search_budget_exhausted_for_finalists(const struct engine *engine)
{
    return sweep_controls_spent_budget(&engine->rules.spec->budget, time_used(&engine->run));
}
