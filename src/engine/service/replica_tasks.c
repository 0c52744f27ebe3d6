#include "engine/service/replica_tasks.h"

#include <inttypes.h>

#include "engine/attempt.h"
#include "engine/classify_exit.h"

/* A replica that was ready for this long starts its back-off afresh. */
#define HEALTHY_MS MINUTE_MS

static bool keeps_its_replica(const struct engine *engine, const struct worker *worker)
{
    return worker && worker->row.state == WORKER_ACTIVE && !engine_is_halting(engine);
}

int64_t replica_tasks_start_due(struct engine *engine, int64_t now_ms)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        if (task->row.state == TASK_PENDING &&
            !keeps_its_replica(engine, engine_worker(engine, task->row.worker)))
            engine_set_task_state(engine, task, TASK_CANCELLED);
    }

    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (!keeps_its_replica(engine, worker) || !worker->connected || worker->busy > 0)
            continue;
        struct task *task = engine_replica(engine, worker);
        if (!task)
            task = engine_create_task(engine, ++engine->run.last_task, json_object());
        if (task->row.not_before_ms <= now_ms)
            attempt_begin(engine, task, worker, now_ms);
        else
            wake_ms = MIN(wake_ms, task->row.not_before_ms);
    }
    return wake_ms;
}

static void set_port(struct engine *engine, struct worker *worker, int64_t port, int64_t now_ms)
{
    if (!port || !worker->working_ms)
        worker->working_ms = port ? now_ms : 0;
    worker->row.port = port;
    engine_set_worker_state(engine, worker, worker->row.state);
}

void replica_tasks_on_readiness(struct engine *engine, struct worker *worker,
                                const struct readiness *readiness, int64_t now_ms)
{
    struct run_record *run = &engine->run;
    if (readiness->ready && !worker->row.port &&
        worker->row.revision == run->service.replica_revision) {
        run->service.rollout_ms = now_ms;
        xstrset(&run->service.rollout_failure, NULL);
    }
    xstrset(&worker->replica.not_ready_reason,
            readiness->ready || !*readiness->why ? NULL : readiness->why);
    set_port(engine, worker, readiness->ready ? readiness->port : 0, now_ms);
}

static bool any_is_ready(const struct engine *engine)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        if (replica_tasks_is_ready(engine->workers[i]))
            return true;
    return false;
}

/* A revision that has served is restarted without limit. So is one that has not, while another
 * revision serves. */
static enum task_state count_crash(struct engine *engine, struct task *task, const char *reason,
                                   int64_t now_ms)
{
    struct run_record *run = &engine->run;
    attempt_back_off(task, now_ms);
    if (task->row.failures <= engine->rules.spec->retries ||
        task->row.attempt_revision != run->service.replica_revision ||
        run->service.served_revision == run->service.replica_revision)
        return TASK_PENDING;
    free(run->service.rollout_failure);
    run->service.rollout_failure =
        xasprintf("replica %" PRId64 " keeps crashing: %s", task->row.id, reason);
    if (run->service.served_revision || any_is_ready(engine))
        return TASK_PENDING;
    engine_halt(engine, RUN_FAILED, run->service.rollout_failure, STOP_GRACE_MS);
    return TASK_FAILED;
}

void replica_tasks_end(struct engine *engine, struct task *task, const struct ending *ending,
                       int64_t now_ms)
{
    struct worker *worker = engine_worker(engine, task->row.worker);
    AUTO(buf_free) struct buf reason = { 0 };
    enum exit_class exit_class = classify_exit(engine, task, ending, &reason);
    bool was_ended = exit_class == EXIT_CLASS_REQUEUE || exit_class == EXIT_CLASS_INTERRUPTION;
    if (worker->working_ms && now_ms - worker->working_ms >= HEALTHY_MS)
        task->row.failures = 0;
    set_port(engine, worker, 0, now_ms);
    xstrset(&worker->replica.not_ready_reason, NULL);

    const char *why = buf_str(&reason);
    if (was_ended && !engine_is_halting(engine) && replica_tasks_is_unwanted(engine, worker))
        why = worker->replica.is_surplus &&
                      worker->row.revision == engine->run.service.replica_revision
                  ? "no longer needed"
                  : "replaced by a newer revision";
    bool is_over = was_ended || !keeps_its_replica(engine, worker);
    attempt_conclude(engine, task,
                     is_over ? TASK_CANCELLED : count_crash(engine, task, why, now_ms), why,
                     now_ms);
}

bool replica_tasks_is_ready(const struct worker *worker)
{
    return worker->row.state == WORKER_ACTIVE && worker->row.port;
}

bool replica_tasks_is_unwanted(const struct engine *engine, const struct worker *worker)
{
    return worker->replica.is_surplus ||
           worker->row.revision != engine->run.service.replica_revision;
}
