#include "engine/service/rollout.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/resources/autoscale_driver.h"
#include "engine/service/replica_tasks.h"
#include "engine/worker_pool_sizing.h"

static bool is_updated(const struct engine *engine, const struct worker *worker)
{
    return worker->row.revision == engine->run.service.replica_revision;
}

struct replica_counts rollout_count_replicas(const struct engine *engine)
{
    struct replica_counts counts = { 0 };
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        if (!worker_pool_is_staying(engine, worker)) {
            counts.draining = true;
            counts.old_draining = counts.old_draining || !is_updated(engine, worker);
        } else if (is_updated(engine, worker)) {
            counts.updated++;
            counts.updated_ready += replica_tasks_is_ready(worker);
            counts.is_stalled = counts.is_stalled || worker->is_stalled;
        } else {
            counts.old++;
            counts.old_ready += replica_tasks_is_ready(worker);
        }
    }
    return counts;
}

static void mark_surplus(struct engine *engine, struct worker *worker)
{
    worker->replica.is_surplus = true;
    if (!engine->rules.makes_replicas || engine_is_halting(engine))
        worker_pool_drain(engine, worker);
}

static void remove_idlest(struct engine *engine, bool updated, int64_t count, int64_t now_ms)
{
    for (; count > 0; count--) {
        struct worker *idlest = NULL;
        for (size_t i = 0; i < engine->worker_count; i++) {
            struct worker *worker = engine->workers[i];
            if (worker_pool_is_staying(engine, worker) && is_updated(engine, worker) == updated &&
                (!idlest || autoscale_driver_is_idler(engine, worker, idlest, now_ms)))
                idlest = worker;
        }
        if (idlest)
            mark_surplus(engine, idlest);
    }
}

/* Removes the workers of a revision that was replaced before it ever served. */
static void remove_abandoned(struct engine *engine)
{
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        if (worker_pool_is_staying(engine, worker) && !is_updated(engine, worker) &&
            !replica_tasks_is_ready(worker) &&
            worker->row.revision != engine->run.service.served_revision)
            mark_surplus(engine, worker);
    }
}

/* A backend that makes the replicas may remove other workers than the marked ones, or none. */
static void unmark_surplus(struct engine *engine, int64_t wanted)
{
    struct replica_counts counts = rollout_count_replicas(engine);
    int64_t shortfall = wanted - counts.old - counts.updated_ready;
    for (size_t i = 0; i < engine->worker_count && shortfall > 0 && counts.updated < wanted; i++) {
        struct worker *worker = engine->workers[i];
        if (worker->replica.is_surplus && worker_pool_is_usable(engine, worker)) {
            worker->replica.is_surplus = false;
            counts.updated += is_updated(engine, worker);
            shortfall--;
        }
    }
}

static void scale_down(struct engine *engine, int64_t wanted, int64_t now_ms)
{
    unmark_surplus(engine, wanted);
    remove_abandoned(engine);
    remove_idlest(engine, true, rollout_count_replicas(engine).updated - wanted, now_ms);
    struct replica_counts counts = rollout_count_replicas(engine);
    remove_idlest(engine, false, counts.old + counts.updated_ready - wanted, now_ms);

    /* If a new replica cannot start, an old one frees its GPU, provided others still serve, or the
     * service is so idle that it could be asleep. */
    bool may_go_without = engine->sleep.is_idle && engine->rules.max_workers == 1;
    if (!engine->rules.makes_replicas && counts.is_stalled && !counts.draining &&
        counts.old + counts.updated_ready == wanted &&
        (counts.old_ready + counts.updated_ready >= MAX(wanted, 2) || may_go_without))
        remove_idlest(engine, false, 1, now_ms);
}

static void start(struct engine *engine, int64_t revision, int64_t count)
{
    for (; count > 0; count--)
        worker_pool_start(engine)->row.revision = revision;
}

/* Until the latest revision has a ready replica, it gets only one worker, and the revision that has
 * served provides the rest. */
static void scale_up(struct engine *engine, int64_t wanted)
{
    const struct run_record *run = &engine->run;
    struct replica_counts counts = rollout_count_replicas(engine);
    bool is_canary = run->service.served_revision &&
                     run->service.served_revision != run->service.replica_revision &&
                     counts.updated_ready == 0;
    int64_t updated =
        is_canary ? 1 : MIN(MAX(counts.updated_ready + 1, wanted - counts.old), wanted);
    start(engine, run->service.replica_revision, updated - counts.updated);
    if (is_canary)
        start(engine, run->service.served_revision,
              MIN(wanted, engine->rules.max_workers - MAX(updated, counts.updated)) - counts.old);
}

static int64_t check_progress(struct engine *engine, int64_t now_ms)
{
    struct run_record *run = &engine->run;
    struct replica_counts counts = rollout_count_replicas(engine);
    if (run->service.served_revision != run->service.replica_revision && counts.old == 0 &&
        counts.updated_ready > 0) {
        run->service.served_revision = run->service.replica_revision;
        xstrset(&run->service.rollout_failure, NULL);
        engine->dirty = true;
    }
    if (run->service.served_revision == run->service.replica_revision ||
        run->service.rollout_failure)
        return NEVER_MS;
    int64_t deadline_ms = run->service.rollout_ms + engine->rules.rollout_ms;
    if (now_ms < deadline_ms)
        return deadline_ms;
    struct buf text = { 0 };
    buf_adds(&text, "no new replica has got ready in ");
    number_add_duration(&text, engine->rules.rollout_ms);
    run->service.rollout_failure = buf_steal(&text);
    engine->dirty = true;
    return NEVER_MS;
}

int64_t rollout_run(struct engine *engine, int64_t now_ms)
{
    worker_pool_release(engine);
    if (engine_is_halting(engine)) {
        for (size_t i = 0; i < engine->worker_count; i++)
            if (worker_pool_is_usable(engine, engine->workers[i]))
                mark_surplus(engine, engine->workers[i]);
        return NEVER_MS;
    }
    int64_t wanted = engine_parallel(engine);
    scale_down(engine, wanted, now_ms);
    int64_t deadline_ms = check_progress(engine, now_ms);
    if (engine->rules.makes_replicas)
        return deadline_ms;
    if (now_ms < engine->next_start_ms)
        return MIN(deadline_ms, engine->next_start_ms);
    scale_up(engine, wanted);
    return deadline_ms;
}

void rollout_retry(struct engine *engine, int64_t now_ms)
{
    engine->run.service.rollout_ms = now_ms;
    xstrset(&engine->run.service.rollout_failure, NULL);
    engine->dirty = true;
    for (size_t i = 0; i < engine->task_count; i++) {
        engine->tasks[i]->row.failures = engine->tasks[i]->row.not_before_ms = 0;
        engine_mark_dirty(engine, engine->tasks[i]);
    }
}

void rollout_begin(struct engine *engine, int64_t now_ms)
{
    engine->run.service.replica_revision = engine->run.revision;
    rollout_retry(engine, now_ms);
}

const char *rollout_state(const struct engine *engine)
{
    const struct run_record *run = &engine->run;
    if (run->service.rollout_failure)
        return "failing";
    struct replica_counts counts = rollout_count_replicas(engine);
    return run->service.served_revision == run->service.replica_revision && counts.old == 0 &&
                   !counts.old_draining
               ? "done"
               : "going";
}

static void explain_replica(const struct engine *engine, const struct worker *worker,
                            struct buf *out)
{
    const struct task *task = engine_replica(engine, worker);
    if (!task)
        return;
    if (task->row.state == TASK_PENDING)
        buf_addf(out, "replica %" PRId64 " is started again after a pause: %s", task->row.id,
                 task->row.reason);
    else
        buf_addf(out, "replica %" PRId64 " is not ready: %s", task->row.id,
                 worker->waiting                    ? worker->waiting
                 : worker->replica.not_ready_reason ? worker->replica.not_ready_reason
                                                    : "it is starting");
}

bool rollout_explain(const struct engine *engine, struct buf *out)
{
    struct replica_counts counts = rollout_count_replicas(engine);
    const struct run_record *run = &engine->run;
    if (counts.is_stalled && counts.old == 1 && counts.updated_ready == 0 &&
        engine->rules.max_workers == 1) {
        buf_addf(out,
                 "the new replica needs the GPU that the old one holds; `drover stop %s` and then "
                 "`drover retry %s` swap them, with a gap",
                 run->name, run->name);
        return true;
    }
    for (size_t i = 0; i < engine->worker_count && out->len == 0; i++)
        if (worker_pool_is_staying(engine, engine->workers[i]) &&
            !replica_tasks_is_ready(engine->workers[i]))
            explain_replica(engine, engine->workers[i], out);
    return out->len > 0;
}
