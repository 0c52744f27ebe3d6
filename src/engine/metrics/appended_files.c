#include "engine/metrics/appended_files.h"

#include "engine/metrics/resume_check.h"

bool appended_is_redone(const struct task *task, enum appended appended)
{
    bool went_on = task->row.epochs.first > task->row.epochs.earliest;
    return appended != APPENDED_NONE &&
           (resume_redid_all(task) || (appended == APPENDED_REPEATS && !went_on));
}

/* A gang runs to its end, since its other ranks would fail and be charged. */
void appended_on_commit(struct ledger *ledger, const struct task *task,
                        const struct commit_notice *notice)
{
    if (!notice->at_exit && !task->ranks && appended_is_redone(task, notice->read_appended))
        ledger_act(ledger, (struct action){ ACTION_CANCEL, task->row.worker,
                                            .cancel.id = task_attempt(task) });
}
