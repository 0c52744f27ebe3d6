#include "agent/runner/upload_results.h"

#include <errno.h>
#include <stdio.h>

#include "agent/checkpoint/chain_checkpoint_check.h"
#include "agent/checkpoint/checkpoint_restore.h"
#include "agent/checkpoint/checkpoint_upload.h"
#include "agent/isolation/empty_dir_pool.h"
#include "agent/runner/artifact_client.h"
#include "agent/runner/fix_unreadable_files.h"
#include "agent/runner/item_lister.h"
#include "base/clock.h"
#include "base/fs.h"

/* True if the task will not run again, unless it is retried after a failure. */
static bool has_result(const struct runner *runner)
{
    return runner_has_succeeded(runner) || runner->keeps_output;
}

/* After an interruption there may be no time for more than the commit. */
static bool has_time_for_output(const struct runner *runner)
{
    enum outcome outcome = runner->ending.outcome;
    return outcome == OUTCOME_EXITED || outcome == OUTCOME_SIGNALLED ||
           outcome == OUTCOME_TIMED_OUT || outcome == OUTCOME_NO_MEMORY ||
           outcome == OUTCOME_CANCELLED;
}

/* Without a checkpoint, a commit is useful only to a task that was stopped from outside. */
static bool needs_working_files_again(const struct runner *runner)
{
    return !runner->keeps_output && runner->ending.outcome != OUTCOME_EXITED;
}

static int commit_at_exit(struct runner *runner, struct error *err)
{
    struct attempt_files *files = &runner->files;
    struct checkpoint_watch *checkpoint = &files->checkpoint;
    bool dirty = false;
    if (files->assignment->is_chain_item && !runner_has_succeeded(runner))
        return 0;
    if (files->assignment->is_chain_item &&
        chain_checkpoint_check(checkpoint->source.folder, checkpoint->source.complete,
                               &checkpoint->committed, err) < 0)
        return -1;
    if (has_result(runner))
        checkpoint->source.only = &files->assignment->outputs;
    bool has_checkpoint = !dir_pool_is_empty(checkpoint->source.folder);
    bool has_written = files->private_dir && !files->private_dir->is_untouched;
    bool has_last_save = checkpoint->committed_id && runner_has_succeeded(runner);
    if ((has_checkpoint || has_last_save ||
         (has_written && runner->ending.outcome != OUTCOME_EXITED)) &&
        checkpoint_watch_scan(checkpoint, &dirty, err) < 0)
        return error_wrap(err, "could not commit the checkpoint");
    files->has_partial_save =
        dirty && partial_save_is_likely(&runner->at_signal, checkpoint, runner->was_killed);
    if (!dirty || files->has_partial_save)
        return 0;

    /* The files of a last save may not be needed, but its place among the reports is. */
    if (!checkpoint_completeness_has_checkpoint(&checkpoint->seen) &&
        !needs_working_files_again(runner))
        return has_last_save ? checkpoint_upload_announce(files, &runner->context->agent,
                                                          &runner->at_signal, err)
                             : 0;
    if (checkpoint_upload_announce(files, &runner->context->agent, &runner->at_signal, err) < 0 ||
        runner_run_subprocess(runner, artifact_client_commit_final, &runner->abandoned, err) < 0)
        return -1;
    checkpoint_watch_end_upload(checkpoint, files->next_checkpoint_id, clock_steady_ms());
    runner->ending.committed_at_exit = true;
    return 0;
}

/* If the disk is full, retries with the checkpoint folder alone. That is better than no commit,
 * but not better than an earlier complete one. The first error is returned either way. */
static int commit_what_fits(struct runner *runner, struct error *err)
{
    struct attempt_files *files = &runner->files;
    struct checkpoint_watch *checkpoint = &files->checkpoint;
    if (commit_at_exit(runner, err) == 0)
        return 0;
    if (err->kind != ERR_NO_SPACE || checkpoint->committed_id ||
        !checkpoint_completeness_has_checkpoint(&checkpoint->seen))
        return -1;
    struct error again;
    checkpoint_watch_end_upload(checkpoint, 0, clock_steady_ms());
    files->next_checkpoint_id++;
    checkpoint->source = (struct commit_source){ checkpoint->source.folder,
                                                 .complete = checkpoint->source.complete };
    if (commit_at_exit(runner, &again) == 0 && runner->ending.committed_at_exit)
        dprintf(files->stderr_fd,
                "drover: there was room for the checkpoint, but not for the other files\n");
    return -1;
}

static bool has_working_files(const struct runner *runner, const struct strlist *only)
{
    AUTO(tree_free) struct tree changes = { 0 };
    AUTO(tree_free) struct tree kept = { 0 };
    struct error unreadable; /* The upload reports the error. */
    if (!runner->files.private_dir || runner->files.private_dir->is_untouched)
        return false;
    if (private_dir_list_changes(runner->files.private_dir, &changes, &unreadable) < 0)
        return true;
    commit_files_select(&changes, only, "", &kept);
    return runner->files.assignment->rank > 0 ? checkpoint_completeness_has_non_log(&kept)
                                              : kept.len > 0;
}

static int upload_output(struct runner *runner, struct error *err)
{
    const struct assignment *assignment = runner->files.assignment;
    if (dir_pool_is_empty(runner->files.workspace.output) &&
        !has_working_files(runner, assignment_is_prepare(assignment) ? NULL : &assignment->outputs))
        return 0;
    if (runner_run_subprocess(runner, artifact_client_upload_output, &runner->abandoned, err) < 0)
        return -1;
    runner->ending.has_output = true;
    return 0;
}

static void list_items(struct runner *runner)
{
    struct error err;
    if (!runner_has_succeeded(runner) || !*runner->files.assignment->list_path ||
        runner_run_subprocess(runner, item_lister_run, &runner->abandoned, &err) == 0)
        return;
    runner_fail(runner, &err);
    if (runner->abandoned)
        runner->ending.outcome = OUTCOME_CANCELLED;
    else if (err.kind == ERR_INVALID)
        runner->ending.outcome = OUTCOME_NO_ITEMS;
}

static void upload_files(struct runner *runner)
{
    struct ending *ending = &runner->ending;
    const char *work_dir = runner->files.config->work_dir;
    struct error err;
    bool succeeded = runner_has_succeeded(runner);
    if (!succeeded && !runner->stopping && fs_is_full(work_dir)) {
        /* The failure is not the task's fault, and its last save is probably incomplete. */
        error_record_errno(&err, ENOSPC, "write to %s", work_dir);
        runner_fail(runner, &err);
        return;
    }

    /* A success needs all of its files. Any other ending stands, with its previous checkpoint. */
    int result = runner->abandoned ? -1 : commit_what_fits(runner, &err);
    if (succeeded && result == 0)
        result = upload_output(runner, &err);
    if (result < 0 && succeeded && runner->abandoned)
        ending->outcome = OUTCOME_CANCELLED;
    else if (result < 0 && succeeded)
        runner_fail(runner, &err);
    else if (result < 0 && !runner->abandoned)
        ending->commit_failure = runner_keep_text(runner, &err);

    if (!succeeded && (runner->keeps_output || has_time_for_output(runner)) && !runner->abandoned &&
        upload_output(runner, &err) < 0)
        dprintf(runner->files.stderr_fd, "drover: %s\n", err.message);
}

static void warn_if_rank_wrote_files(struct runner *runner)
{
    struct attempt_files *files = &runner->files;
    struct error unreadable;
    bool dirty = false;
    if ((checkpoint_watch_scan(&files->checkpoint, &dirty, &unreadable) == 0 && dirty) ||
        !dir_pool_is_empty(files->workspace.output) ||
        has_working_files(runner, &files->assignment->outputs))
        attempt_files_warn_not_kept(files);
}

static void finalize_folders(const struct attempt_files *files)
{
    const char *folders[] = { files->workspace.checkpoint, files->workspace.output };
    for (size_t i = 0; i < ARRAY_LEN(folders); i++)
        if (!dir_pool_is_empty(folders[i]))
            unreadable_files_fix(folders[i], files->stderr_fd);
    if (!files->private_dir)
        return;
    private_dir_finalize(files->private_dir);
    if (!files->private_dir->is_untouched &&
        unreadable_files_fix(files->private_dir->path, files->stderr_fd))
        private_dir_finalize(files->private_dir);
}

void upload_results_run(struct runner *runner)
{
    struct append_watch_finding finding = checkpoint_restore_find_appends(&runner->files);
    runner->files.appended = finding.appended;
    runner->ending.read_appended = finding.was_read ? finding.appended : APPENDED_NONE;
    runner->ending.started_over =
        has_result(runner) && (checkpoint_restore_set_aside_if_ignored(&runner->files) ||
                               finding.appended == APPENDED_REPEATS);
    finalize_folders(&runner->files);
    metric_files_poll(&runner->files.metrics, runner->was_killed ? TAIL_KILLED : TAIL_EXITED);
    if (runner->files.assignment->rank > 0) {
        warn_if_rank_wrote_files(runner);
    } else {
        list_items(runner);
        upload_files(runner);
    }
    /* Clean up now, because the pod may be deleted as soon as the ending is known. */
    if (runner->files.private_dir && runner->files.private_dir->is_on_volume) {
        append_watch_free(&runner->files.appends);
        private_dir_close(runner->files.private_dir);
    }
}
