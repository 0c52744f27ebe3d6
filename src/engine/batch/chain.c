#include "engine/batch/chain.h"

#include "engine/checkpoints.h"

bool chain_holds_back(const struct ledger *ledger, const struct task *task)
{
    for (size_t i = 0; i < ledger->task_count && ledger->rules.spec->chain; i++) {
        const struct task *other = ledger->tasks[i];
        if (!task_is_finished(other) && other->row.id != PREPARE_TASK &&
            (!task ||
             (task->row.id != PREPARE_TASK && other->row.first_item < task->row.first_item)))
            return true;
    }
    return false;
}

void chain_on_ending(struct ledger *ledger, const struct task *task, int64_t now_ms)
{
    struct run_record *run = &ledger->run;
    bool succeeded = task->row.state == TASK_SUCCEEDED;
    if (succeeded && commits_made_by_attempt(task)) {
        ledger_discard(ledger,
                       (struct folder_id){ FOLDER_CHECKPOINT, run->chain_task, run->chain_commit });
        run->chain_task = task->row.id;
        run->chain_commit = task->row.latest.id;
        return;
    }
    ledger_discard(ledger,
                   (struct folder_id){ FOLDER_CHECKPOINT, task->row.id, task->row.latest.id });
    if (succeeded && !run->chain_commit && run->counts[TASK_SUCCEEDED] == 1)
        ledger_notice(ledger, now_ms,
                      "the first item left no checkpoint, so the next starts from nothing; save "
                      "into ${checkpoint_dir}%s",
                      ledger->rules.spec->checkpoint_complete ? ", and check checkpoint.complete"
                                                              : "");
}

void chain_halt_if_broken(struct ledger *ledger)
{
    if (ledger->rules.spec->chain && ledger->run.counts[TASK_FAILED] > 0)
        ledger_halt(ledger, RUN_FAILED, "an item failed, and the chain cannot go on without it",
                    STOP_GRACE_MS);
}

bool chain_has_passed(const struct ledger *ledger, const struct task_record *task)
{
    bool may_be_next =
        task->state == TASK_RUNNING && checkpoint_attempt(task->latest.id) == task->attempts;
    return ledger->rules.spec->chain && task->id != PREPARE_TASK &&
           task->id != ledger->run.chain_task && !may_be_next;
}
