/* The workload_ops of jobs, sweeps and queues. */
#include <inttypes.h>

#include "engine/batch/batch_attempt.h"
#include "engine/batch/batch_schedule.h"
#include "engine/batch/fail_fast.h"
#include "engine/batch/item_batching.h"
#include "engine/batch/redis_items.h"
#include "engine/batch/trials.h"
#include "engine/gang/gang.h"
#include "engine/gang/ranks.h"
#include "engine/packing/auto_packing.h"
#include "engine/pause/task_pause.h"
#include "engine/resources/autoscale_driver.h"
#include "engine/steering/added_tasks.h"
#include "engine/steering/task_steering.h"
#include "engine/wait_reason.h"
#include "engine/worker_pool_sizing.h"
#include "engine/workload_ops.h"

static int64_t count_uncreated(const struct engine *engine)
{
    if (engine->rules.spec->kind != SPEC_QUEUE)
        return trials_count_uncreated(engine);
    int64_t left = engine_reached_target(engine) ? 0 : item_batching_count_uncreated(engine);
    int64_t cap = engine->rules.spec->run_cap;
    int64_t used = added_tasks_count_others(&engine->run);
    return cap ? MIN(left, MAX(cap - used, 0)) : left;
}

static int64_t count_work(const struct engine *engine, int64_t limit)
{
    const int64_t *counts = engine->run.counts;
    int64_t uncreated = MIN(count_uncreated(engine), limit);
    return MIN(uncreated + counts[TASK_PENDING] + counts[TASK_RUNNING], limit);
}

/* Reaching the target cancels every pending task, and a chain must find the earliest item. */
static int64_t pending_window(const struct engine *engine)
{
    bool needs_all = engine_reached_target(engine) || engine->rules.spec->chain;
    return needs_all ? INT64_MAX : engine_parallel(engine);
}

static void count_items(struct engine *engine, const struct task_record *task, int sign)
{
    struct run_record *run = &engine->run;
    redis_items_count(engine, task, sign);
    task_steering_count(engine, task, sign);
    added_tasks_count(engine, task, sign);
    if (task->state == TASK_FAILED)
        run->batch.items_failed += sign * task->item_count;
    else if (task->state == TASK_SUCCEEDED || task->state == TASK_DIVERGED)
        run->batch.items_done += sign * task->item_count;
}

static int64_t stop_grace_ms(const struct engine *engine, const struct task *task)
{
    if (task->row.rewinding)
        return 0;
    return task->row.pruning || task_pause_is_due(engine, task) ? STOP_GRACE_MS
                                                                : task_steering_stop_grace_ms(task);
}

static bool is_working(const struct worker *worker)
{
    return worker->busy > 0;
}

static void drain_idlest_workers(struct engine *engine, int64_t keep, int64_t now_ms)
{
    for (;;) {
        struct worker *idlest = NULL;
        int64_t count = 0;
        for (size_t i = 0; i < engine->worker_count; i++) {
            struct worker *worker = engine->workers[i];
            count += worker_pool_is_staying(engine, worker);
            if (worker_pool_is_staying(engine, worker) &&
                (!idlest || autoscale_driver_is_idler(engine, worker, idlest, now_ms)))
                idlest = worker;
        }
        if (count <= keep)
            break;
        worker_pool_drain(engine, idlest);
    }
}

static bool explain_reduced_packing(const struct engine *engine, struct buf *out)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (task->row.max_colocated && !task_is_finished(task)) {
            buf_addf(out, "task %" PRId64 " ran out of memory, so fewer tasks share its GPU",
                     task->row.id);
            return true;
        }
        for (size_t j = 0; j < engine->worker_count && engine_is_eligible(engine, task); j++) {
            const struct worker *worker = engine->workers[j];
            if (worker_pool_free_slots(engine, worker) > 0 &&
                !auto_packing_fits(engine, worker, task)) {
                buf_addf(out,
                         "task %" PRId64
                         " may need more memory than is free, so it waits for fewer neighbours",
                         task->row.id);
                return true;
            }
        }
    }
    return false;
}

static void explain_wait(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    int64_t running = engine->run.counts[TASK_RUNNING];
    int64_t wanted = engine_wanted_parallel(engine);
    if (gang_explain(engine, now_ms, out) || wait_reason_workers(engine, now_ms, out) ||
        ranks_explain(engine, now_ms, out))
        return;
    if (engine->batch.item_buffer.waiting && running < wanted) {
        buf_adds(out, engine->batch.item_buffer.waiting);
    } else if (engine_is_halting(engine)) {
        wait_reason_stopping(engine, out);
    } else if (running >= wanted ||
               (running < engine_parallel(engine) && wait_reason_backoff(engine, now_ms, out))) {
        return;
    } else if (engine_is_finishing(engine)) {
        buf_adds(out, engine->run.counts[TASK_PENDING] > 0 ? "the tasks start when finish has ended"
                                                           : "");
    } else if (engine_needs_prepare(engine)) {
        buf_adds(out, engine->rules.spec->has_prepare ? "the tasks start when prepare has finished"
                                                      : "the items are being listed");
    } else if (engine->run.batch.lines.ambiguous_lines) {
        buf_adds(out, "it is not clear which lines give the metric, so no more tasks start");
    } else if (fail_fast_is_triggered(engine) && count_uncreated(engine) > 0) {
        buf_adds(out, "the first tasks have all failed, so no more start until one succeeds");
    } else if (!explain_reduced_packing(engine, out) && running >= engine_parallel(engine) &&
               (count_uncreated(engine) > 0 || engine->run.counts[TASK_PENDING] > 0)) {
        wait_reason_limit(engine, out);
    }
}

const struct workload_ops batch_workload_ops = {
    .schedule = batch_schedule,
    .count_uncreated = count_uncreated,
    .count_work = count_work,
    .pending_window = pending_window,
    .is_complete = batch_is_complete,
    .begin_attempt = batch_attempt_begin,
    .list_inputs = batch_attempt_list_inputs,
    .end_attempt = batch_attempt_end,
    .count_task = count_items,
    .stop_grace_ms = stop_grace_ms,
    .is_working = is_working,
    .on_scaled = drain_idlest_workers,
    .explain_wait = explain_wait,
};
