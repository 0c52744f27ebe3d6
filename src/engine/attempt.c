#include "engine/attempt.h"

#include "engine/gang/gang.h"
#include "engine/gang/ranks.h"
#include "engine/log_capture.h"
#include "engine/metrics/report_processing.h"
#include "engine/packing/auto_packing.h"
#include "engine/resources/stall_watch.h"
#include "engine/workload_ops.h"
#include "spec/sweep/standing.h"

#define LONGEST_BACKOFF_MS MINUTE_MS

void attempt_begin(struct engine *engine, struct task *task, struct worker *worker, int64_t now_ms)
{
    struct task_record *row = &task->row;
    bool has_other_metric =
        row->attempt_revision < engine->run.metric_revision && engine->rules.spec->metric.from_file;
    report_processing_open(engine, task);
    if (has_other_metric)
        report_processing_truncate(engine, task, 0, 0);
    struct commit start = engine_workload(engine)->begin_attempt(engine, task, worker);
    row->attempts++;
    row->worker = worker->row.id;
    row->started_ms = now_ms;
    row->restored = start.id;
    row->restored_working_only = start.working_only;
    row->unscored = false;
    task->cancel_grace_ms = NEVER_MS;
    task->peak_colocated = 1;
    task->starts_slowly = engine->rules.spec->preload.len > 0 &&
                          worker->attempts_begun++ < PRELOAD_SLOW_STARTS * (worker->busy + 1);
    report_processing_begin(engine, task, &start);
    log_capture_begin(task);
    auto_packing_on_beginning(engine, task, now_ms);
    engine_set_task_state(engine, task, TASK_RUNNING);
    engine->run.state = RUN_RUNNING;
    if (gang_includes(engine, worker))
        ranks_begin(engine, task);
    else
        engine_add_action(
            engine, (struct action){ ACTION_ASSIGN, row->worker, .assign = task_attempt(task) });
}

struct attempt_inputs attempt_list_inputs(const struct engine *engine, const struct task *task)
{
    return engine_workload(engine)->list_inputs(engine, &task->row);
}

void attempt_end(struct engine *engine, struct task *task, const struct ending *ending,
                 int64_t now_ms)
{
    int64_t startup_ms = MIN(ending->startup_ms, MAX(now_ms - task->row.started_ms, 0));
    engine->run.startup_ms += startup_ms;
    engine->run.avoidable_startup_ms += ending->startup_is_avoidable ? startup_ms : 0;
    report_processing_end(engine, task, ending);
    engine_workload(engine)->end_attempt(engine, task, ending, now_ms);
}

void attempt_back_off(struct task *task, int64_t now_ms)
{
    struct task_record *row = &task->row;
    row->failures++;
    int64_t backoff_ms = SECOND_MS << MIN(row->failures - 1, 10);
    row->not_before_ms = now_ms + MIN(backoff_ms, LONGEST_BACKOFF_MS);
}

void attempt_conclude(struct engine *engine, struct task *task, enum task_state state,
                      const char *reason, int64_t now_ms)
{
    struct task_record *row = &task->row;
    buf_free(&row->stderr_tail);
    row->pruning = row->rewinding = false;
    row->spent_ms += now_ms - row->started_ms;
    auto_packing_on_ending(engine, task, state, now_ms);
    engine_set_task_state(engine, task, state);
    stall_watch_on_ending(engine, task);
    xstrset(&row->reason, reason);
    if (!task_is_auxiliary(row))
        engine->run.attempts_ms += now_ms - row->started_ms;
    engine_add_event(engine, (struct event_record){
                                 .at_ms = now_ms,
                                 .task = row->id,
                                 .attempt = row->attempts,
                                 .worker = row->worker,
                                 .started_ms = row->started_ms,
                                 .state = state,
                                 .text = reason ? xstrdup(reason) : NULL,
                             });
}

void attempt_record_result(struct engine *engine, struct task *task)
{
    struct run_record *run = &engine->run;
    struct task_record *row = &task->row;
    bool maximize = engine->rules.spec->metric.maximize;
    row->value = row->assessment.score;
    if (row->state == TASK_PRUNED && engine->rules.spec->metric.use_last)
        return; /* It never got to the report that counts. */
    if (standing_of_text(engine->rules.spec, row->measures).requirement != REQUIREMENT_MET)
        return;
    bool earlier_tie = row->value == run->batch.best_value && row->id < run->batch.best_task;
    if (value_is_better(row->value, run->batch.best_value, maximize) || earlier_tie) {
        run->batch.best_task = row->id;
        run->batch.best_value = row->value;
    }
}

void attempt_charge_late(struct engine *engine, int64_t task)
{
    struct task *charged = engine_task(engine, task);
    if (!charged || task_is_finished(charged))
        return;
    charged->row.failures++;
    engine_mark_dirty(engine, charged);
}
