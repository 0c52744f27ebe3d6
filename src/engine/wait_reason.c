#include "engine/wait_reason.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/sharing/sharing_text.h"
#include "engine/worker_health.h"
#include "engine/workload_ops.h"

static void explain_stalled_worker(const struct engine *engine, struct buf *out)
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
        if (worker->is_stalled && (!oldest || worker->row.id < oldest->row.id))
            oldest = worker;
    }
    if (oldest && working > 0)
        buf_addf(out, "going on with %zu of %zu workers: ", working, wanted);
    if (oldest)
        buf_adds(out, oldest->waiting);
}

bool wait_reason_workers(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    explain_stalled_worker(engine, out);
    for (size_t i = 0; i < engine->worker_count && out->len == 0; i++) {
        const struct worker *worker = engine->workers[i];
        bool silent = worker->launched && now_ms - worker->last_message_ms > 2L * WIRE_HEARTBEAT_MS;
        if (worker->waiting && worker->row.state < WORKER_RETIRED) {
            buf_adds(out, worker->waiting);
        } else if (silent && worker->row.state == WORKER_STARTING &&
                   engine->rules.spec->capabilities.own_network) {
            buf_addf(out, "worker %" PRId64 " runs, but so far ", worker->row.id);
            wait_reason_add_unreachable(engine, out);
        } else if (silent) {
            buf_addf(out,
                     "worker %" PRId64 " has gone silent; its tasks are given out again after ",
                     worker->row.id);
            number_add_duration(out, engine->rules.silence_ms);
        } else if (worker->busy == 0 && worker_health_is_quarantined(engine, worker)) {
            buf_addf(out,
                     "worker %" PRId64 " failed several tasks in a row, and rests until "
                     "another has tried them",
                     worker->row.id);
        }
    }
    return out->len > 0;
}

bool wait_reason_backoff(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (engine_is_eligible(engine, task) && task->row.not_before_ms > now_ms) {
            buf_addf(out, "%s failed, and is tried again after a pause",
                     task_label(task->row.id).text);
            return true;
        }
    }
    return false;
}

void wait_reason_limit(const struct engine *engine, struct buf *out)
{
    const struct spec *spec = engine->rules.spec;
    if (spec->resources.gpu_auto && !engine->run.tasks_per_gpu) {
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

void wait_reason_stopping(const struct engine *engine, struct buf *out)
{
    if (engine->run.counts[TASK_RUNNING] == 0 && engine_is_in_main_phase(engine))
        return;
    if (engine->stop_grace_ms == 0) {
        buf_adds(out, "stopping: tasks are being killed");
        return;
    }
    buf_adds(out, "stopping: tasks get SIGTERM, and up to ");
    number_add_duration(out, STOP_GRACE_MS);
    buf_adds(out, " to save their work");
}

bool wait_reason_explain(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    if (engine_is_active(engine) && !sharing_text_explain_wait(engine, now_ms, out))
        engine_workload(engine)->explain_wait(engine, now_ms, out);
    return out->len > 0;
}

void wait_reason_add_unreachable(const struct engine *engine, struct buf *out)
{
    const char *remedy = engine->rules.spec->capabilities.network_remedy;
    buf_addf(out, "could not reach the coordinator%s%s", remedy ? "; " : "", remedy ? remedy : "");
}
