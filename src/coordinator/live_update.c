#include "coordinator/live_update.h"

#include <inttypes.h>

#include "coordinator/image_digests.h"
#include "engine/batch/trials.h"
#include "engine/metrics/report_processing.h"
#include "engine/pause/paused_trials.h"
#include "engine/steering/time_limits.h"
#include "spec/live_keys.h"

int live_update_check(const struct loaded_run *run, struct revision *next, struct error *err)
{
    const char *name = run->engine.run.name;
    struct run_record copy = run->engine.run;
    if (revision_carry_over(run->revision, next, &copy, err) < 0)
        return -1;
    AUTO_FREE char *refusal = live_keys_explain_refusal(run->revision->spec, next->spec);
    if (!refusal && (revision_changes_code(run->revision, next) ||
                     copy.batch.prepared != run->engine.run.batch.prepared))
        refusal = xstrdup("its code, interpreter and image cannot change");
    if (!refusal)
        return 0;
    if (run->revision->spec->parallel != next->spec->parallel)
        return error_set(err, ERR_CONFLICT,
                         "%s still has workers, so its `parallel` cannot change; use `drover scale "
                         "%s N`, or `drover stop %s` first",
                         name, name, name);
    return error_set(err, ERR_CONFLICT,
                     "%s still has workers, so %s; `drover stop %s` first. Without a stop, `drover "
                     "resume %s` takes --trials, and --set for budget, timeout, retries, "
                     "metric.target, constraint and the values of parameters",
                     name, refusal, name, name);
}

/* Threads can change results, so they stay. The exception is a run that had fewer tasks than slots,
 * whose threads would be too many for a longer one. */
static void inherit_threads(const struct loaded_run *run, struct revision *next)
{
    const struct engine *engine = &run->engine;
    const char *threads = run->revision->record.threads;
    if (!threads ||
        engine_count_uncreated(engine) < engine_parallel(engine) - engine->run.last_task)
        return;
    next->record.threads = xstrdup(threads);
    json_read_texts(threads, &next->threads);
}

static int adopt(struct loaded_run *run, bool changes_space, struct error *err)
{
    struct engine *engine = &run->engine;
    if (revision_apply(run->revision, engine, run->store, err) < 0 ||
        (changes_space && persist_cancel_outdated(engine, run->store, err) < 0))
        return -1;
    paused_trials_request_review(engine);
    for (size_t i = 0; i < engine->worker_count; i++)
        time_limits_send(engine, engine->workers[i]);
    return persist_save(engine, run->store, &run->revision->record, err);
}

int live_update_apply(struct loaded_run *run, struct revision *next, struct error *err)
{
    struct engine *engine = &run->engine;
    inherit_threads(run, next);
    image_digests_copy(run->revision->record.images, next);
    report_processing_close_readers(engine);
    AUTO(revision_free) struct revision *earlier = run->revision;
    run->revision = next;
    engine->run.revision = next->record.id;
    engine->run.live_revisions++;
    engine->run.batch.cursor = revision_carry_cursor(earlier, next, &engine->run);
    engine->dirty = true;
    run->version++;
    if (adopt(run, live_keys_change_space(earlier->spec, next->spec), err) == 0)
        return 0;
    run->must_close = true; /* The engine is now ahead of the store. */
    return -1;
}

char *live_update_warn_of_end(const struct engine *engine)
{
    if (engine->rules.spec->kind != SPEC_SWEEP || trials_count_new(engine) > 0)
        return NULL;
    const char *budget = engine_exhausted_budget(engine);
    AUTO_FREE char *cause = NULL;
    if (engine_reached_target(engine))
        cause = xstrdup("metric.target is reached");
    else if (budget)
        cause = xasprintf("budget.%s is used up", budget);
    else if (task_source_remaining(engine->rules.source, engine->run.batch.cursor) == 0)
        cause = xstrdup("every combination has been tried");
    else
        cause =
            xasprintf("run_cap (--trials) is %" PRId64 " in total", engine->rules.spec->run_cap);
    return xasprintf("no new trial starts, since %s; the run ends when its trials have", cause);
}
