#include "engine/batch/finish_step.h"

#include "engine/batch/batch_schedule.h"
#include "engine/checkpoint_retention.h"
#include "engine/metrics/report_processing.h"

bool finish_step_is_outdated(const struct engine *engine)
{
    const struct finish_record *record = &engine->run.batch.finish;
    if (record->state == FINISH_NOT_BEGUN)
        return false;
    return record->winner != engine_best(engine).task ||
           (!engine->rules.spec->metric.name &&
            record->successes != engine->run.counts[TASK_SUCCEEDED]);
}

bool finish_step_is_due(const struct engine *engine)
{
    enum finish_state state = engine->run.batch.finish.state;
    if (!engine->rules.spec->finish.command || !batch_tasks_have_ended(engine))
        return false;
    return (state != FINISH_SUCCEEDED && state != FINISH_FAILED && state != FINISH_SKIPPED) ||
           finish_step_is_outdated(engine);
}

static void set_state(struct engine *engine, enum finish_state state)
{
    engine->run.batch.finish.state = state;
    xstrset(&engine->run.batch.finish.failure, NULL);
    engine->dirty = true;
}

void finish_step_postpone_if_needed(struct engine *engine)
{
    const struct task *task = engine_is_finishing(engine) ? engine_task(engine, FINISH_TASK) : NULL;
    if (engine_is_finishing(engine) && !(task && task->row.state == TASK_RUNNING) &&
        (!batch_tasks_have_ended(engine) || finish_step_is_outdated(engine)))
        set_state(engine, FINISH_POSTPONED);
}

static void record_results(struct engine *engine, const struct task_record *winner)
{
    struct finish_record *record = &engine->run.batch.finish;
    record->winner = winner ? winner->id : 0;
    record->winner_output = winner ? winner->output : 0;
    record->value = engine_best(engine).value;
    record->successes = engine->run.counts[TASK_SUCCEEDED];
}

/* Only its log stays, so that nothing that was made from one winner is taken for another's. */
static void drop_earlier_work(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    checkpoint_retention_drop_from(engine, task, ALL_COMMITS);
    report_processing_open(engine, task);
    report_processing_truncate(engine, task, 0, 0);
    engine_discard(engine, (struct folder_id){ FOLDER_OUTPUT, row->id, row->output });
    row->output = row->memory_bytes = 0;
    row->may_resume = false;
    xstrset(&row->reason, NULL);
}

void finish_step_begin(struct engine *engine, struct task *task, const struct task_record *winner)
{
    struct task_record *row = &task->row;
    if (engine->run.batch.finish.state != FINISH_POSTPONED || finish_step_is_outdated(engine))
        drop_earlier_work(engine, task);
    xstrset(&row->params, winner ? winner->params : "{}");
    xstrset(&row->spellings, winner ? winner->spellings : NULL);
    row->failures = row->interruptions = row->not_before_ms = 0;
    engine_set_task_state(engine, task, TASK_PENDING);
    record_results(engine, winner);
    set_state(engine, FINISH_UNDER_WAY);
}

void finish_step_skip(struct engine *engine)
{
    record_results(engine, NULL);
    set_state(engine, FINISH_SKIPPED);
}

void finish_step_on_task_beginning(struct engine *engine, const struct task *task)
{
    if (!task_is_auxiliary(&task->row) && task->row.id == engine->run.batch.finish.winner)
        set_state(engine, FINISH_NOT_BEGUN);
}

void finish_step_on_ending(struct engine *engine, const struct task *task)
{
    if (task->row.state == TASK_SUCCEEDED) {
        set_state(engine, FINISH_SUCCEEDED);
    } else if (task_is_finished(task)) {
        set_state(engine, FINISH_FAILED);
        xstrset(&engine->run.batch.finish.failure, task->row.reason);
    }
}

void finish_step_retry(struct engine *engine)
{
    if (engine->run.batch.finish.state == FINISH_FAILED)
        set_state(engine, FINISH_POSTPONED);
}

const char *finish_step_failure(const struct engine *engine)
{
    const struct finish_record *record = &engine->run.batch.finish;
    return record->state == FINISH_FAILED && !finish_step_is_outdated(engine) ? record->failure
                                                                              : NULL;
}
