/* The workload_ops of services. */
#include <inttypes.h>

#include "engine/schedule.h"
#include "engine/service/replica_tasks.h"
#include "engine/service/rollout.h"
#include "engine/service/sleep.h"
#include "engine/sharing/quota_sharing.h"
#include "engine/wait_reason.h"
#include "engine/workload_ops.h"

static void finish(struct engine *engine)
{
    struct run_record *run = &engine->run;
    if (!run->service.rollout_failure)
        run->service.served_revision = 0;
    else if (!run->reason && run->service.served_revision)
        run->reason = xasprintf("revision %" PRId64 " was failing, so a resume goes back to "
                                "revision %" PRId64 "; a retry starts the failing one",
                                run->service.replica_revision, run->service.served_revision);
    else if (!run->reason)
        run->reason = xasprintf("revision %" PRId64 " was failing, and is what a resume starts; "
                                "run a corrected file instead",
                                run->service.replica_revision);
    xstrset(&run->service.rollout_failure, NULL);
    engine_finish(engine, run->halt_as);
}

static int64_t schedule(struct engine *engine, int64_t now_ms)
{
    int64_t sleep_ms = sleep_run(engine, now_ms);
    int64_t rollout_ms = rollout_run(engine, now_ms);
    int64_t sharing_ms = quota_sharing_schedule_service(engine, now_ms);
    int64_t restart_ms = replica_tasks_start_due(engine, now_ms);
    schedule_cancel_attempts(engine);
    if (engine_is_halting(engine) && engine->worker_count == 0)
        finish(engine);
    return MIN(MIN(rollout_ms, sharing_ms), MIN(restart_ms, sleep_ms));
}

/* A replica is created when its worker arrives, so none is ever waiting to be. */
static int64_t count_uncreated(const struct engine *engine)
{
    (void)engine;
    return 0;
}

static int64_t count_work(const struct engine *engine, int64_t limit)
{
    (void)engine;
    return limit;
}

/* Each pending replica belongs to a worker, which must be able to find it. */
static int64_t pending_window(const struct engine *engine)
{
    (void)engine;
    return INT64_MAX;
}

static bool is_complete(const struct engine *engine)
{
    (void)engine;
    return false;
}

static struct commit begin_attempt(struct engine *engine, struct task *task,
                                   const struct worker *worker)
{
    (void)engine;
    task->row.attempt_revision = worker->row.revision;
    return (struct commit){ 0 };
}

static struct attempt_inputs list_inputs(const struct engine *engine,
                                         const struct task_record *task)
{
    (void)engine, (void)task;
    return (struct attempt_inputs){ 0 };
}

/* Replicas are counted from their workers, by rollout_count_replicas(). */
static void count_task(struct engine *engine, const struct task_record *task, int sign)
{
    (void)engine, (void)task, (void)sign;
}

static int64_t stop_grace_ms(const struct engine *engine, const struct task *task)
{
    const struct worker *worker = engine_worker(engine, task->row.worker);
    return worker && worker->row.state == WORKER_DRAINING ? STOP_GRACE_MS : NEVER_MS;
}

static bool is_working(const struct worker *worker)
{
    return worker->row.port != 0;
}

/* The rollout chooses which replicas go, because it must weigh their revisions too. */
static void on_scaled(struct engine *engine, int64_t workers, int64_t now_ms)
{
    (void)engine, (void)workers, (void)now_ms;
}

static void explain_wait(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    int64_t running = engine->run.counts[TASK_RUNNING];
    if ((!engine_is_halting(engine) && rollout_explain(engine, out)) ||
        wait_reason_workers(engine, now_ms, out))
        return;
    if (engine_is_halting(engine))
        wait_reason_stopping(engine, out);
    else if (running < engine_parallel(engine))
        wait_reason_backoff(engine, now_ms, out);
    else if (running < engine_wanted_parallel(engine))
        wait_reason_limit(engine, out);
}

const struct workload_ops service_workload_ops = {
    .schedule = schedule,
    .count_uncreated = count_uncreated,
    .count_work = count_work,
    .pending_window = pending_window,
    .is_complete = is_complete,
    .begin_attempt = begin_attempt,
    .list_inputs = list_inputs,
    .end_attempt = replica_tasks_end,
    .count_task = count_task,
    .stop_grace_ms = stop_grace_ms,
    .is_working = is_working,
    .on_scaled = on_scaled,
    .explain_wait = explain_wait,
};
