#include "engine/wait_reason.h"

#include <inttypes.h>

#include "base/number.h"
#include "engine/batch/fail_fast.h"
#include "engine/gang/gang.h"
#include "engine/gang/ranks.h"
#include "engine/service/rollout.h"
#include "engine/worker_health.h"

static void explain_shortfall(const struct ledger *ledger, struct buf *out)
{
    const struct worker *oldest = NULL;
    size_t working = 0;
    size_t wanted = 0;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        const struct worker *worker = ledger->workers[i];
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

static bool explain_workers(const struct ledger *ledger, int64_t now_ms, struct buf *out)
{
    explain_shortfall(ledger, out);
    for (size_t i = 0; i < ledger->worker_count && out->len == 0; i++) {
        const struct worker *worker = ledger->workers[i];
        bool silent = worker->launched && now_ms - worker->heard_ms > 2L * WIRE_HEARTBEAT_MS;
        if (worker->waiting && worker->row.state < WORKER_RETIRED) {
            buf_adds(out, worker->waiting);
        } else if (silent && worker->row.state == WORKER_STARTING &&
                   ledger->rules.spec->on_cluster) {
            buf_addf(out, "worker %" PRId64 " runs, but so far " UNHEARD_POD, worker->row.id);
        } else if (silent) {
            buf_addf(out,
                     "worker %" PRId64 " has gone silent; its tasks are given out again after ",
                     worker->row.id);
            number_add_duration(out, ledger->rules.silence_ms);
        } else if (worker->busy == 0 && blame_is_sidelined(ledger, worker)) {
            buf_addf(out,
                     "worker %" PRId64 " failed several tasks in a row, and rests until "
                     "another has tried them",
                     worker->row.id);
        }
    }
    return out->len > 0;
}

static bool explain_backoff(const struct ledger *ledger, int64_t now_ms, struct buf *out)
{
    for (size_t i = 0; i < ledger->task_count; i++) {
        const struct task *task = ledger->tasks[i];
        if (ledger_is_eligible(ledger, task) && task->row.not_before_ms > now_ms) {
            buf_addf(out, "task %" PRId64 " failed, and is tried again after a pause",
                     task->row.id);
            return true;
        }
    }
    return false;
}

static bool explain_crowding(const struct ledger *ledger, struct buf *out)
{
    for (size_t i = 0; i < ledger->task_count; i++) {
        const struct task *task = ledger->tasks[i];
        if (task->row.crowd && !task_is_finished(task)) {
            buf_addf(out, "task %" PRId64 " ran out of memory, so fewer tasks share its GPU",
                     task->row.id);
            return true;
        }
    }
    return false;
}

static void explain_limit(const struct ledger *ledger, struct buf *out)
{
    const struct spec *spec = ledger->rules.spec;
    if (spec->resources.gpu_auto && !ledger->run.packing) {
        buf_adds(out, "the first task has a GPU to itself, to measure how many fit on one");
        return;
    }
    const char *limit = spec->resources.gpus > 0 ? "there are GPUs for"
                                                 : "the limit on open files (`ulimit -n`) allows";
    buf_addf(out, "%s is %" PRId64 ", but %s only %" PRId64 " at once",
             spec->autoscale.max ? "the number wanted" : "parallel", ledger_wanted_parallel(ledger),
             ledger_parallel(ledger) == spec->max_parallel ? "the profile's max_parallel allows"
                                                           : limit,
             ledger_parallel(ledger));
}

bool waiting_explain(const struct ledger *ledger, int64_t now_ms, struct buf *out)
{
    int64_t running = ledger->run.counts[TASK_RUNNING];
    int64_t wanted = ledger_wanted_parallel(ledger);
    const struct spec *spec = ledger->rules.spec;
    bool serves = spec->kind == SPEC_SERVICE && !ledger_is_halting(ledger);
    if (!ledger_is_active(ledger) || (serves && rollout_explain(ledger, out)) ||
        gang_explain(ledger, now_ms, out) || explain_workers(ledger, now_ms, out) ||
        ranks_explain(ledger, now_ms, out))
        return out->len > 0;
    if (ledger->intake.waiting && running < wanted) {
        buf_adds(out, ledger->intake.waiting);
    } else if (ledger_is_halting(ledger) && running == 0 && !ledger_needs_prepare(ledger)) {
        return false;
    } else if (ledger_is_halting(ledger) && ledger->stop_grace_ms == 0) {
        buf_adds(out, "stopping: tasks are being killed");
    } else if (ledger_is_halting(ledger)) {
        buf_adds(out, "stopping: tasks get SIGTERM, and up to ");
        number_add_duration(out, STOP_GRACE_MS);
        buf_adds(out, " to save their work");
    } else if (running >= wanted ||
               (running < ledger_parallel(ledger) && explain_backoff(ledger, now_ms, out))) {
        return out->len > 0;
    } else if (ledger_needs_prepare(ledger)) {
        buf_adds(out, ledger->rules.spec->has_prepare ? "the tasks start when prepare has finished"
                                                      : "the items are being listed");
    } else if (ledger->run.lines.rivals) {
        buf_adds(out, "it is not clear which lines give the metric, so no more tasks start");
    } else if (probation_holds(ledger) && ledger_unmade(ledger) > 0) {
        buf_adds(out, "the first tasks have all failed, so no more start until one succeeds");
    } else if (!explain_crowding(ledger, out) && running >= ledger_parallel(ledger) &&
               (ledger_unmade(ledger) > 0 || ledger->run.counts[TASK_PENDING] > 0 || serves)) {
        explain_limit(ledger, out);
    }
    return out->len > 0;
}
