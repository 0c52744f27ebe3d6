#include "engine/metrics/stale_append_check.h"

#include "engine/metrics/skipped_report_rewind.h"

bool appended_files_are_stale(const struct task *task, enum appended appended)
{
    bool went_on = task->row.epochs.first > task->row.epochs.earliest;
    return appended != APPENDED_NONE &&
           (skipped_reports_started_over(task) || (appended == APPENDED_REPEATS && !went_on));
}

/* A gang runs to its end, since its other ranks would fail and be charged. */
void appended_files_on_commit(struct engine *engine, const struct task *task,
                              const struct commit_notice *notice)
{
    if (!notice->at_exit && !task->ranks && appended_files_are_stale(task, notice->read_appended))
        engine_add_action(engine, (struct action){ ACTION_CANCEL, task->row.worker,
                                                   .cancel.id = task_attempt(task) });
}
