#include "coordinator/suggest_async.h"

#include "base/thread_pool.h"
#include "engine/batch/batch_schedule.h"

struct suggesting {
    struct coordinator *coordinator; /* not for the thread */
    int64_t revision;
    struct suggest_job *suggest_job;
};

static void solve_in_thread(void *context)
{
    suggest_job_solve(((struct suggesting *)context)->suggest_job);
}

static void on_solved(void *context)
{
    AUTO_FREE struct suggesting *suggesting = context;
    struct coordinator *coordinator = suggesting->coordinator;
    if (suggesting->revision == coordinator->revision->record.id)
        task_source_finish_job(coordinator->revision->source, suggesting->suggest_job);
    suggest_job_free(suggesting->suggest_job);
    coordinator->suggesting = false;
}

void suggest_async_if_wanted(struct coordinator *coordinator, int64_t now_ms)
{
    const struct engine *engine = &coordinator->engine;
    struct revision *revision = coordinator->revision;
    if (coordinator->suggesting ||
        task_source_is_ready(revision->source, engine->run.batch.cursor) ||
        batch_count_startable(engine, now_ms) == 0)
        return;
    struct suggesting *suggesting = xmalloc(sizeof(*suggesting));
    *suggesting =
        (struct suggesting){ coordinator, revision->record.id,
                             task_source_start_job(revision->source, engine->run.batch.cursor) };
    coordinator->suggesting = true;
    thread_pool_run(coordinator->offload, solve_in_thread, on_solved, suggesting);
}
