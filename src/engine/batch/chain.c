#include "engine/batch/chain.h"

#include "engine/checkpoint_retention.h"
#include "engine/metrics/report_processing.h"

bool chain_includes(const struct engine *engine, const struct task_record *task)
{
    return engine->rules.spec->chain && !task_is_auxiliary(task);
}

bool chain_must_wait(const struct engine *engine, const struct task *task)
{
    if (!engine->rules.spec->chain || (task && !chain_includes(engine, &task->row)))
        return false;
    if (task && task->row.is_added && engine_count_uncreated(engine) > 0)
        return true;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *other = engine->tasks[i];
        if (!task_is_finished(other) && chain_includes(engine, &other->row) &&
            (task ? other->row.first_item < task->row.first_item : !other->row.is_added))
            return true;
    }
    return false;
}

struct commit chain_on_beginning(struct engine *engine, struct task *task)
{
    report_processing_truncate(engine, task, 0, 0); /* The work of its earlier attempts is lost. */
    return (struct commit){ .id = engine->run.batch.chain_commit };
}

void chain_on_ending(struct engine *engine, const struct task *task, int64_t now_ms)
{
    struct run_record *run = &engine->run;
    bool succeeded = task->row.state == TASK_SUCCEEDED;
    if (succeeded && checkpoint_retention_made_by_attempt(task)) {
        engine_discard(engine, (struct folder_id){ FOLDER_CHECKPOINT, run->batch.chain_task,
                                                   run->batch.chain_commit });
        run->batch.chain_task = task->row.id;
        run->batch.chain_commit = task->row.latest.id;
        return;
    }
    engine_discard(engine,
                   (struct folder_id){ FOLDER_CHECKPOINT, task->row.id, task->row.latest.id });
    if (succeeded && !run->batch.chain_commit && run->counts[TASK_SUCCEEDED] == 1)
        engine_notice(engine, now_ms,
                      "the first item left no checkpoint, so the next starts from nothing; save "
                      "into ${checkpoint_dir}%s",
                      engine->rules.spec->checkpoint_complete ? ", and check checkpoint.complete"
                                                              : "");
}

void chain_halt_if_broken(struct engine *engine)
{
    if (engine->rules.spec->chain && engine->run.counts[TASK_FAILED] > 0)
        engine_halt(engine, RUN_FAILED, "an item failed, and the chain cannot go on without it",
                    STOP_GRACE_MS);
}

bool chain_has_passed(const struct engine *engine, const struct task_record *task)
{
    bool may_be_next =
        task->state == TASK_RUNNING && checkpoint_attempt(task->latest.id) == task->attempts;
    return chain_includes(engine, task) && task->id != engine->run.batch.chain_task && !may_be_next;
}

bool chain_has_lost_start(const struct engine *engine, const struct task_record *task)
{
    return chain_includes(engine, task) && task->state == TASK_SUCCEEDED && task->restored != 0;
}
