#include "engine/batch/prepare.h"

void prepare_on_ending(struct engine *engine, const struct task *task, enum exit_class exit_class)
{
    struct run_record *run = &engine->run;
    const struct task_record *row = &task->row;
    bool has_command = engine->rules.spec->has_prepare;
    if (row->state == TASK_SUCCEEDED) {
        run->batch.prepared = has_command ? row->attempts : 0;
        run->batch.listed = engine_needs_listing(engine) ? row->attempts : run->batch.listed;
    } else if (row->state == TASK_FAILED) {
        AUTO_FREE char *cause = xasprintf(
            "%s%s", has_command && exit_class != EXIT_CLASS_FATAL ? "prepare failed: " : "",
            row->reason);
        engine_halt(engine, RUN_FAILED, cause, STOP_GRACE_MS);
    }
}
