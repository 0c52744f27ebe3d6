#include "agent/checkpoint/checkpoint_upload.h"

#include <stdio.h>

#include "agent/checkpoint/checkpoint_restore.h"
#include "agent/runner/artifact_client.h"
#include "base/clock.h"

/* A single failure usually means only that a file was overwritten during the upload. */
#define FAILED_UPLOADS_TO_REPORT 3

void checkpoint_upload_finish(struct attempt_files *files, struct subprocess *subprocess)
{
    struct checkpoint_watch *checkpoint = &files->checkpoint;
    struct error err;
    bool invalidated = checkpoint->upload == UPLOAD_INVALIDATED;
    bool succeeded = subprocess_finish(subprocess, &err) == 0;
    checkpoint_watch_end_upload(checkpoint, succeeded ? files->next_checkpoint_id : 0,
                                subprocess->began_ms);
    files->next_checkpoint_id++;
    if (!invalidated && checkpoint->failed_uploads == FAILED_UPLOADS_TO_REPORT)
        dprintf(files->stderr_fd, "drover: %s\n", err.message);
}

int checkpoint_upload_announce(struct attempt_files *files, struct connection *agent,
                               const struct at_signal *at_signal, struct error *err)
{
    struct checkpoint_watch *checkpoint = &files->checkpoint;
    checkpoint_watch_begin_upload(checkpoint);
    metric_files_poll(&files->metrics, TAIL_COMMIT);
    bool has_checkpoint = checkpoint_completeness_has_checkpoint(&checkpoint->uploading);
    struct append_watch_finding finding = checkpoint_restore_find_appends(files);
    bool answers_stop = at_signal && at_signal->known &&
                        !checkpoint_completeness_match(&at_signal->seen, &checkpoint->uploading);
    const struct save_times *times = answers_stop ? &at_signal->times : &checkpoint->times;
    struct commit_notice notice = {
        .id = files->assignment->id,
        .commit = files->next_checkpoint_id,
        .working_only = !has_checkpoint,
        .at_exit = at_signal != NULL,
        .same_save =
            checkpoint_completeness_match(&checkpoint->committed, &checkpoint->uploading) &&
            checkpoint_completeness_has_non_log(&checkpoint->uploading),
        .answers_stop = answers_stop,
        .saved_ms = times->saved_ms,
        .first_saved_ms = times->name.first_saved_ms,
        .unwatched_ms = times->name.unwatched_ms,
        .save_name = times->name.hash,
        .read_appended = finding.was_read ? finding.appended : APPENDED_NONE,
        .has_new_save =
            checkpoint_completeness_measure(&checkpoint->committed, &checkpoint->uploading).files >
            0,
    };
    save_times_on_notice(&checkpoint->times);
    return connection_send(agent, &(struct message){ MESSAGE_COMMIT, .commit = notice }, err);
}

int64_t checkpoint_upload_tick(struct attempt_files *files, struct subprocess *subprocess,
                               struct connection *agent)
{
    struct checkpoint_watch *checkpoint = &files->checkpoint;
    struct error err;
    if (files->assignment->is_chain_item)
        return NEVER_MS;
    bool is_due =
        clock_steady_ms() >= checkpoint->next_scan_ms && checkpoint_watch_is_due(checkpoint);
    if (files->assignment->rank > 0) {
        if (is_due)
            attempt_files_warn_not_kept(files);
        return files->warned ? NEVER_MS : checkpoint->next_scan_ms;
    }
    if (subprocess->is_running && (!subprocess->pid || checkpoint->upload == UPLOAD_INVALIDATED))
        checkpoint_upload_finish(files, subprocess);
    if (is_due && (checkpoint_upload_announce(files, agent, NULL, &err) < 0 ||
                   subprocess_start(subprocess, artifact_client_commit_running, files, agent->fd,
                                    &err) < 0)) {
        checkpoint_watch_end_upload(checkpoint, 0, clock_steady_ms());
        files->next_checkpoint_id++;
    }
    if (subprocess->pid && checkpoint->upload == UPLOAD_CONFIRMED)
        kill(subprocess->pid, ARTIFACT_CLIENT_CONFIRM_SIGNAL);
    return checkpoint->next_scan_ms;
}

bool checkpoint_upload_is_valid(struct attempt_files *files)
{
    struct error unreadable;
    bool dirty;
    return checkpoint_watch_scan(&files->checkpoint, &dirty, &unreadable) == 0 &&
           files->checkpoint.upload != UPLOAD_INVALIDATED;
}
