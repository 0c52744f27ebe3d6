#include "engine/batch/trials.h"

#include "base/text.h"
#include "engine/batch/search_budget.h"
#include "engine/steering/added_tasks.h"
#include "spec/sweep/repeats.h"

static const struct trial_totals *totals_of(const struct engine *engine)
{
    static const struct trial_totals none = { 0 };
    return engine->batch.trials ? trial_table_totals(engine->batch.trials) : &none;
}

static int64_t count_begun(const struct engine *engine)
{
    return engine->batch.trials ? totals_of(engine)->trials - totals_of(engine)->added
                                : added_tasks_count_others(&engine->run);
}

static int64_t count_untried(const struct engine *engine)
{
    int64_t left = task_source_remaining(engine->rules.source, engine->run.batch.cursor);
    int64_t cap = engine->rules.spec->run_cap;
    return cap ? MIN(left, MAX(cap - count_begun(engine), 0)) : left;
}

int64_t trials_count_new(const struct engine *engine)
{
    return engine_reached_target(engine) || engine_exhausted_budget(engine) ? 0
                                                                            : count_untried(engine);
}

static bool search_has_ended(const struct engine *engine)
{
    return totals_of(engine)->open_firsts == 0 && trials_count_new(engine) == 0;
}

/* Counts the finalists' missing repeats that the budget allows. */
static int64_t count_final(const struct engine *engine)
{
    const struct trial_totals *totals = totals_of(engine);
    return search_budget_exhausted_for_finalists(engine) ? totals->final_begun : totals->final;
}

static int64_t count_due(const struct engine *engine)
{
    int64_t final = count_final(engine);
    return totals_of(engine)->due + (final > 0 && search_has_ended(engine) ? final : 0);
}

int64_t trials_count_uncreated(const struct engine *engine)
{
    int64_t count;
    bool overflows = __builtin_mul_overflow(trials_count_new(engine),
                                            repeats_count_initial(engine->rules.spec), &count) ||
                     __builtin_add_overflow(count, count_due(engine), &count);
    return overflows ? TASK_SOURCE_ENDLESS : count;
}

/* Every trial that is still to end its first task may yet become a finalist. */
int64_t trials_count_deferred(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    const struct trial_totals *totals = totals_of(engine);
    if (!engine->batch.trials || !repeats_wait_for_first(spec) || search_has_ended(engine))
        return 0;
    int64_t others = spec->repeats.count - 1;
    int64_t trials = MIN(trials_count_new(engine), INT64_MAX / REPEATS_MAX - totals->open_firsts);
    if (!spec->repeats.confirm)
        return totals->waiting + trials * others;
    if (search_budget_exhausted_for_finalists(engine))
        return totals->final_begun;
    return MIN(totals->final + (trials + totals->open_firsts) * others,
               MAX(totals->final, spec->repeats.confirm * others));
}

bool trials_has_repeat_due(const struct engine *engine)
{
    return count_due(engine) > 0;
}

static json_t *next_params(struct engine *engine)
{
    const struct trial_totals *totals = totals_of(engine);
    if (trials_has_repeat_due(engine))
        return trial_table_next_params(engine->batch.trials,
                                       totals->next_due ? totals->next_due : totals->next_final);
    if (!task_source_is_ready(engine->rules.source, engine->run.batch.cursor))
        return NULL;
    json_t *params = task_source_next(engine->rules.source, &engine->run.batch.cursor);
    repeats_put(engine->rules.spec, 0, params);
    return params;
}

struct task *trials_create_task(struct engine *engine)
{
    json_t *params = next_params(engine);
    struct task *task = params ? engine_create_task(engine, ++engine->run.last_task, params) : NULL;
    const struct repeated_trial *trial =
        task && engine->batch.trials ? trial_table_tell(engine->batch.trials, &task->row) : NULL;
    if (trial && trial->is_added) {
        xstrset(&task->row.spellings, trial->spellings);
        added_tasks_mark(engine, task);
    }
    return task;
}

bool trials_is_first(const struct engine *engine, int64_t task)
{
    const struct repeated_trial *trial =
        engine->batch.trials ? trial_table_find(engine->batch.trials, task) : NULL;
    return !trial || !trial->first.task || trial->first.task >= task;
}

bool trials_is_confirming(const struct engine *engine, int64_t task)
{
    return engine->rules.spec->repeats.confirm && !trials_is_first(engine, task);
}

bool trials_are_confirmed(const struct engine *engine)
{
    const int64_t *counts = engine->run.counts;
    return engine->rules.spec->repeats.confirm && search_has_ended(engine) &&
           count_due(engine) + counts[TASK_PENDING] + counts[TASK_RUNNING] == 0;
}

char *trials_explain_budget(const struct engine *engine)
{
    const char *key = search_budget_exhausted_for_finalists(engine);
    if (count_final(engine) < totals_of(engine)->final)
        return xasprintf("budget.%s was used up before every finalist was repeated; raise it to "
                         "repeat the rest",
                         key);
    const char *limit = engine_exhausted_budget(engine);
    if (!limit)
        return NULL;
    if (key || !engine->rules.spec->repeats.confirm || text_equal(limit, "failures"))
        return xasprintf("budget.%s was used up", key ? key : limit);
    return count_untried(engine) > 0 ? xasprintf("budget.%s has no room for more trials", limit)
                                     : NULL;
}
