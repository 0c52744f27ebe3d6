#include "coordinator/suggest_async.h"

#include "engine/batch/batch_schedule.h"
#include "engine/batch/trials.h"

static void solve_in_thread(void *context)
{
    suggest_job_solve(((struct suggest_async *)context)->job);
}

static void on_solved(void *context)
{
    struct suggest_async *suggester = context;
    task_source_finish_job(suggester->revision->source, suggester->job);
    suggest_job_free(STEAL(suggester->job));
    revision_free(STEAL(suggester->revision));
}

void suggest_async_step(struct suggest_async *suggester, int64_t now_ms)
{
    const struct engine *engine = &suggester->run->engine;
    struct revision *revision = suggester->run->revision;
    if (suggester->job || task_source_is_ready(revision->source, engine->run.batch.cursor) ||
        trials_has_repeat_due(engine) || batch_count_startable(engine, now_ms) == 0)
        return;
    suggester->revision = revision;
    revision->holders++;
    suggester->job = task_source_start_job(revision->source, engine->run.batch.cursor);
    thread_pool_run(suggester->loop->threads, solve_in_thread, on_solved, suggester);
}
