#include "agent/handback.h"

#include <errno.h>
#include <stdio.h>

#include "agent/lister.h"
#include "agent/spare.h"
#include "base/fs.h"

static int commit_at_exit(struct runner *runner, struct error *err)
{
    struct checkpoint *checkpoint = &runner->files.checkpoint;
    bool dirty = false;
    if (runner->files.assignment->chained && !runner_has_succeeded(runner))
        return 0;
    if (!spare_give_back(runner->post->spare_checkpoint, checkpoint->folder) &&
        checkpoint_look(checkpoint, &dirty, err) < 0)
        return error_wrap(err, "could not commit the checkpoint");
    dirty = dirty && !(runner->cut_short && checkpoint_is_mid_save(checkpoint));
    if (dirty && runner_run_errand(runner, files_commit_checkpoint, &runner->abandoned, err) < 0)
        return -1;
    runner->ending.committed_at_exit = dirty;
    return 0;
}

static int deliver_output(struct runner *runner, struct error *err)
{
    if (runner->files.assignment->outputs.len > 0 &&
        runner_run_errand(runner, files_gather_outputs, &runner->abandoned, err) < 0)
        return -1;
    if (spare_give_back(runner->post->spare_output, runner->files.workspace.output))
        return 0;
    if (runner_run_errand(runner, files_deliver_output, &runner->abandoned, err) < 0)
        return -1;
    runner->ending.has_output = true;
    return 0;
}

static void list_items(struct runner *runner)
{
    struct error err;
    if (!runner_has_succeeded(runner) || !*runner->files.assignment->list_path ||
        runner_run_errand(runner, lister_run, &runner->abandoned, &err) == 0)
        return;
    runner_fail(runner, &err);
    if (runner->abandoned)
        runner->ending.outcome = OUTCOME_CANCELLED;
    else if (err.kind == ERR_INVALID)
        runner->ending.outcome = OUTCOME_NO_ITEMS;
}

static void hand_back_files(struct runner *runner)
{
    struct ending *ending = &runner->ending;
    const char *work_dir = runner->files.config->work_dir;
    struct error err;
    bool succeeded = runner_has_succeeded(runner);
    if (!succeeded && !runner->stopping && fs_is_full(work_dir)) {
        /* The failure is not the task's own, and its last save is likely cut short. */
        error_record_errno(&err, ENOSPC, "write to %s", work_dir);
        runner_fail(runner, &err);
        return;
    }

    /* A success must be whole. Any other ending stands, with the checkpoint it had before. */
    int result = runner->abandoned ? -1 : commit_at_exit(runner, &err);
    if (succeeded && result == 0)
        result = deliver_output(runner, &err);
    if (result < 0 && succeeded && runner->abandoned)
        ending->outcome = OUTCOME_CANCELLED;
    else if (result < 0 && succeeded)
        runner_fail(runner, &err);
    else if (result < 0 && !runner->abandoned)
        ending->commit_failure = runner_keep_text(runner, &err);

    if (!succeeded && runner->keeps_output && !runner->abandoned &&
        deliver_output(runner, &err) < 0)
        dprintf(runner->files.stderr_fd, "drover: %s\n", err.message);
}

static void look_for_unkept_files(struct runner *runner)
{
    struct files *files = &runner->files;
    struct error unreadable;
    bool dirty = false;
    if ((checkpoint_look(&files->checkpoint, &dirty, &unreadable) == 0 && dirty) ||
        !spare_give_back(runner->post->spare_output, files->workspace.output))
        files_warn_of_unkept(files);
}

void handback_run(struct runner *runner)
{
    if (runner->files.assignment->rank > 0) {
        look_for_unkept_files(runner);
        return;
    }
    list_items(runner);
    hand_back_files(runner);
}
