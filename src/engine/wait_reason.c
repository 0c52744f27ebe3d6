#include "engine/wait_reason.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/batch/fail_fast.h"
#include "engine/gang/gang.h"
#include "engine/gang/ranks.h"
#include "engine/service/rollout.h"
#include "engine/worker_health.h"

static void explain_shortfall(const struct engine *engine, struct buf *out)
{
    const struct worker *oldest = NULL;
    size_t working = 0;
    size_t wanted = 0;
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        if (worker->row.state > WORKER_ACTIVE)
            continue;
        wanted++;
        working += worker->row.state == WORKER_ACTIVE;
        if (worker->held_up && (!oldest || worker->row.id < oldest->row.id))
            oldest = worker;
    }
    if (oldest && working > 0)
        buf_addf(out, "going on with %zu of %zu workers: ", working, wanted);
    if (oldest)
        buf_adds(out, oldest->waiting);
}

static bool explain_workers(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    explain_shortfall(engine, out);
    for (size_t i = 0; i < engine->worker_count && out->len == 0; i++) {
        const struct worker *worker = engine->workers[i];
        bool silent = worker->launched && now_ms - worker->heard_ms > 2L * WIRE_HEARTBEAT_MS;
        if (worker->waiting && worker->row.state < WORKER_RETIRED) {
            buf_adds(out, worker->waiting);
        } else if (silent && worker->row.state == WORKER_STARTING &&
                   engine->rules.spec->on_cluster) {
            buf_addf(out, "worker %" PRId64 " runs, but so far " UNHEARD_POD, worker->row.id);
        } else if (silent) {
            buf_addf(out,
                     "worker %" PRId64 " has gone silent; its tasks are given out again after ",
                     worker->row.id);
            number_add_duration(out, engine->rules.silence_ms);
        } else if (worker->busy == 0 && worker_health_is_sidelined(engine, worker)) {
            buf_addf(out,
                     "worker %" PRId64 " failed several tasks in a row, and rests until "
                     "another has tried them",
                     worker->row.id);
        }
    }
    return out->len > 0;
}

static bool explain_backoff(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (engine_is_eligible(engine, task) && task->row.not_before_ms > now_ms) {
            buf_addf(out, "task %" PRId64 " failed, and is tried again after a pause",
                     task->row.id);
            return true;
        }
    }
    return false;
}

static bool explain_crowding(const struct engine *engine, struct buf *out)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (task->row.crowd && !task_is_finished(task)) {
            buf_addf(out, "task %" PRId64 " ran out of memory, so fewer tasks share its GPU",
                     task->row.id);
            return true;
        }
    }
    return false;
}

static void explain_limit(const struct engine *engine, struct buf *out)
{
    const struct spec *spec = engine->rules.spec;
    if (spec->resources.gpu_auto && !engine->run.packing) {
        buf_adds(out, "the first task has a GPU to itself, to measure how many fit on one");
        return;
    }
    const char *limit = spec->resources.gpus > 0 ? "there are GPUs for"
                                                 : "the limit on open files (`ulimit -n`) allows";
    buf_addf(out, "%s is %" PRId64 ", but %s only %" PRId64 " at once",
             spec->autoscale.max ? "the number wanted" : "parallel", engine_wanted_parallel(engine),
             engine_parallel(engine) == spec->max_parallel ? "the profile's max_parallel allows"
                                                           : limit,
             engine_parallel(engine));
}

bool wait_reason_explain(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    int64_t running = engine->run.counts[TASK_RUNNING];
    int64_t wanted = engine_wanted_parallel(engine);
    const struct spec *spec = engine->rules.spec;
    bool serves = spec->kind == SPEC_SERVICE && !engine_is_halting(engine);
    if (!engine_is_active(engine) || (serves && rollout_explain(engine, out)) ||
        gang_explain(engine, now_ms, out) || explain_workers(engine, now_ms, out) ||
        ranks_explain(engine, now_ms, out))
        return out->len > 0;
    if (engine->intake.waiting && running < wanted) {
        buf_adds(out, engine->intake.waiting);
    } else if (engine_is_halting(engine) && running == 0 && !engine_needs_prepare(engine)) {
        return false;
    } else if (engine_is_halting(engine) && engine->stop_grace_ms == 0) {
        buf_adds(out, "stopping: tasks are being killed");
    } else if (engine_is_halting(engine)) {
        buf_adds(out, "stopping: tasks get SIGTERM, and up to ");
        number_add_duration(out, STOP_GRACE_MS);
        buf_adds(out, " to save their work");
    } else if (running >= wanted ||
               (running < engine_parallel(engine) && explain_backoff(engine, now_ms, out))) {
        return out->len > 0;
    } else if (engine_needs_prepare(engine)) {
        buf_adds(out, engine->rules.spec->has_prepare ? "the tasks start when prepare has finished"
                                                      : "the items are being listed");
    } else if (engine->run.lines.rivals) {
        buf_adds(out, "it is not clear which lines give the metric, so no more tasks start");
    } else if (fail_fast_holds(engine) && engine_unmade(engine) > 0) {
        buf_adds(out, "the first tasks have all failed, so no more start until one succeeds");
    } else if (!explain_crowding(engine, out) && running >= engine_parallel(engine) &&
               (engine_unmade(engine) > 0 || engine->run.counts[TASK_PENDING] > 0 || serves)) {
        explain_limit(engine, out);
    }
    return out->len > 0;
}
