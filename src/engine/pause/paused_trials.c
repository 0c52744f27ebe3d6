#include "engine/pause/paused_trials.h"

#include <math.h>

#include "engine/batch/search_budget.h"
#include "engine/batch/trials.h"
#include "engine/pause/resume_evidence.h"
#include "engine/pause/task_pause.h"
#include "engine/worker_pool_sizing.h"

#define REVIEW_EVERY_MS SECOND_MS

/* A quota or a full cluster may leave the run fewer slots than it asks for. */
static int64_t count_slots(const struct engine *engine)
{
    int64_t slots = engine->run.counts[TASK_RUNNING];
    for (size_t i = 0; i < engine->worker_count; i++)
        slots += worker_pool_free_slots(engine, engine->workers[i]);
    return slots > 0 ? MIN(slots, engine_parallel(engine)) : engine_parallel(engine);
}

static int64_t work_left_ms(const struct engine *engine, int64_t slots)
{
    const struct spec *spec = engine->rules.spec;
    struct spec_budget used = search_budget_used(engine);
    if (engine_reached_target(engine) || engine_exhausted_budget(engine))
        return 0;
    double left_ms = INFINITY;
    if (spec->budget.time_ms)
        left_ms = (double)(spec->budget.time_ms - used.time_ms) * (double)slots;
    double gpus_per_task = search_budget_gpus_per_task(engine);
    if (spec->budget.gpu_hours > 0 && gpus_per_task > 0)
        left_ms =
            fmin(left_ms, (spec->budget.gpu_hours - used.gpu_hours) * HOUR_MS / gpus_per_task);
    return left_ms < (double)(INT64_MAX / 2) ? llround(left_ms) : INT64_MAX;
}

static struct outlook outlook_of(const struct engine *engine)
{
    int64_t slots = count_slots(engine);
    return (struct outlook){
        .may_pause = engine->run.batch.resume.goes_on,
        .restart_ms = engine->run.batch.resume.restart_ms,
        .trials_left = trials_count_new(engine),
        .work_left_ms = work_left_ms(engine, slots),
        .slots = slots,
    };
}

static bool would_pause_for_free(struct engine *engine, const struct task *task,
                                 struct outlook outlook)
{
    AUTO(buf_free) struct buf unused = { 0 };
    outlook.may_pause = true;
    outlook.restart_ms = 0;
    return stopper_judge(engine->rules.stopper, task->row.id, &outlook, &unused) == VERDICT_PAUSE;
}

void paused_trials_judge(struct engine *engine, struct task *task, struct trial_extent extent)
{
    AUTO(buf_free) struct buf reason = { 0 };
    if (task->row.pause.phase != PAUSE_NONE || task->row.steering != STEERING_NONE)
        return;
    struct outlook outlook = outlook_of(engine);
    bool is_finite = isfinite(curve_last(&task->series.curve).value);
    outlook.may_pause = is_finite && resume_evidence_allows_pause(engine, task);
    resume_evidence_estimate_cost(engine, task, extent);
    switch (stopper_judge(engine->rules.stopper, task->row.id, &outlook, &reason)) {
    case VERDICT_GO_ON:
        break;
    case VERDICT_PAUSE:
        resume_evidence_explain_pause(engine);
        task_pause_request(engine, task, buf_str(&reason), false);
        break;
    case VERDICT_STOP:
        if (is_finite && outlook.work_left_ms > 0 &&
            resume_evidence_wants_probe(engine, task, extent)) {
            task_pause_request(engine, task, buf_str(&reason), true);
            break;
        }
        if (is_finite && would_pause_for_free(engine, task, outlook))
            resume_evidence_explain_stop(engine, task, extent);
        task->row.pruning = true;
        xstrset(&task->row.reason, buf_str(&reason));
        task->cancel_grace_ms = NEVER_MS; /* An earlier cancellation did not ask for the output. */
        break;
    }
}

int64_t paused_trials_count(const struct engine *engine)
{
    return engine->run.counts[TASK_PAUSED] - engine->run.batch.paused_by_hand;
}

static bool may_review(const struct engine *engine)
{
    return paused_trials_count(engine) > 0 && engine->rules.stopper && !engine_is_halting(engine) &&
           engine_is_in_main_phase(engine) && !engine->run.batch.lines.ambiguous_lines;
}

static int64_t count_claimed_slots(const struct engine *engine)
{
    return engine->run.counts[TASK_PENDING] + engine->run.counts[TASK_RUNNING];
}

static bool has_free_slot(const struct engine *engine)
{
    return count_claimed_slots(engine) < engine_parallel(engine);
}

bool paused_trials_begin_review(struct engine *engine, int64_t now_ms)
{
    int64_t due_ms = engine->batch.next_review_ms;
    if (!may_review(engine) || (due_ms > 0 && (now_ms < due_ms || !has_free_slot(engine))))
        return false;
    engine->batch.next_review_ms = now_ms + REVIEW_EVERY_MS;
    return true;
}

void paused_trials_request_review(struct engine *engine)
{
    engine->batch.next_review_ms = 0;
}

int64_t paused_trials_choose(struct engine *engine, struct buf *reason)
{
    struct stopper *stopper = engine->rules.stopper;
    struct outlook outlook = outlook_of(engine);
    int64_t task = has_free_slot(engine) ? stopper_choose_resume(stopper, &outlook) : 0;
    if (!task)
        return stopper_choose_give_up(stopper, &outlook, reason);
    if (engine_reached_target(engine))
        buf_adds(reason, TARGET_REACHED);
    return task;
}

int64_t paused_trials_wake_ms(const struct engine *engine, int64_t now_ms)
{
    int64_t due_ms = engine->batch.next_review_ms;
    bool is_needed = may_review(engine) && (due_ms == 0 || count_claimed_slots(engine) == 0);
    return is_needed ? MAX(due_ms, now_ms + 1) : NEVER_MS;
}
