#include "agent/checkpoint/checkpoint_upload.h"

#include <stdio.h>

#include "agent/checkpoint/checkpoint_restore.h"
#include "base/clock.h"

/* One failed copy is usually a file that was written over meanwhile. */
#define FAILED_COPIES_TO_REPORT 3

void checkpoint_upload_finish(struct artifact_client *files, struct subprocess *subprocess)
{
    struct checkpoint *checkpoint = &files->checkpoint;
    struct error err;
    bool spoiled = checkpoint->copy == COPY_SPOILED;
    bool kept = subprocess_finish(subprocess, &err) == 0;
    checkpoint_copied(checkpoint, kept ? files->next_checkpoint_id : 0, subprocess->began_ms);
    files->next_checkpoint_id++;
    if (!spoiled && checkpoint->failed_copies == FAILED_COPIES_TO_REPORT)
        dprintf(files->stderr_fd, "drover: %s\n", err.message);
}

int checkpoint_upload_announce(struct artifact_client *files, struct connection *agent,
                               bool at_exit, bool before_stop, struct error *err)
{
    struct checkpoint *checkpoint = &files->checkpoint;
    checkpoint_begin_copy(checkpoint);
    metric_files_poll(&files->metrics, FOLLOW_COMMIT);
    bool has_checkpoint = checkpoint_detect_hold_a_checkpoint(&checkpoint->copied);
    struct append_watch_finding finding = checkpoint_restore_find_appends(files);
    struct commit_notice notice = {
        .id = files->assignment->id,
        .commit = files->next_checkpoint_id,
        .working_only = !has_checkpoint,
        .at_exit = at_exit,
        .same_save = has_checkpoint &&
                     checkpoint_detect_match(&checkpoint->committed, &checkpoint->copied) &&
                     checkpoint_detect_hold_more_than_logs(&checkpoint->copied),
        .before_stop = before_stop,
        .read_appended = finding.was_read ? finding.appended : APPENDED_NONE,
    };
    return connection_send(agent, &(struct message){ MESSAGE_COMMIT, .commit = notice }, err);
}

int64_t checkpoint_upload_tend(struct artifact_client *files, struct subprocess *subprocess,
                               struct connection *agent)
{
    struct checkpoint *checkpoint = &files->checkpoint;
    struct error err;
    if (files->assignment->chained)
        return NEVER_MS;
    bool is_due = clock_steady_ms() >= checkpoint->next_look_ms && checkpoint_is_due(checkpoint);
    if (files->assignment->rank > 0) {
        if (is_due)
            artifact_client_warn_of_unkept(files);
        return files->warned ? NEVER_MS : checkpoint->next_look_ms;
    }
    if (subprocess->under_way && (!subprocess->pid || checkpoint->copy == COPY_SPOILED))
        checkpoint_upload_finish(files, subprocess);
    if (is_due &&
        (checkpoint_upload_announce(files, agent, false, false, &err) < 0 ||
         subprocess_start(subprocess, artifact_client_commit_copy, files, agent->fd, &err) < 0)) {
        checkpoint_copied(checkpoint, 0, clock_steady_ms());
        files->next_checkpoint_id++;
    }
    if (subprocess->pid && checkpoint->copy == COPY_WHOLE)
        kill(subprocess->pid, ARTIFACT_CLIENT_WHOLE_SIGNAL);
    return checkpoint->next_look_ms;
}

bool checkpoint_upload_has_hope(struct artifact_client *files)
{
    struct error unreadable;
    bool dirty;
    return checkpoint_look(&files->checkpoint, &dirty, &unreadable) == 0 &&
           files->checkpoint.copy != COPY_SPOILED;
}
