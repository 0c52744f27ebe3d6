#include "agent/checkpoint/checkpoint_upload.h"

#include <stdio.h>

#include "agent/checkpoint/checkpoint_restore.h"
#include "base/clock.h"

/* One failed copy is usually a file that was written over meanwhile. */
#define FAILED_COPIES_TO_REPORT 3

void copier_finish(struct files *files, struct errand *errand)
{
    struct checkpoint *checkpoint = &files->checkpoint;
    struct error err;
    bool spoiled = checkpoint->copy == COPY_SPOILED;
    bool kept = errand_finish(errand, &err) == 0;
    checkpoint_copied(checkpoint, kept ? files->next_checkpoint_id : 0, errand->began_ms);
    files->next_checkpoint_id++;
    if (!spoiled && checkpoint->failed_copies == FAILED_COPIES_TO_REPORT)
        dprintf(files->stderr_fd, "drover: %s\n", err.message);
}

int copier_announce(struct files *files, struct channel *agent, bool at_exit, bool before_stop,
                    struct error *err)
{
    struct checkpoint *checkpoint = &files->checkpoint;
    checkpoint_begin_copy(checkpoint);
    metric_files_poll(&files->metrics, FOLLOW_COMMIT);
    bool has_checkpoint = saves_hold_a_checkpoint(&checkpoint->copied);
    struct appends_finding finding = restore_find_appends(files);
    struct commit_notice notice = {
        .id = files->assignment->id,
        .commit = files->next_checkpoint_id,
        .working_only = !has_checkpoint,
        .at_exit = at_exit,
        .same_save = has_checkpoint && saves_match(&checkpoint->committed, &checkpoint->copied) &&
                     saves_hold_more_than_logs(&checkpoint->copied),
        .before_stop = before_stop,
        .read_appended = finding.was_read ? finding.appended : APPENDED_NONE,
    };
    return channel_send(agent, &(struct message){ MESSAGE_COMMIT, .commit = notice }, err);
}

int64_t copier_tend(struct files *files, struct errand *errand, struct channel *agent)
{
    struct checkpoint *checkpoint = &files->checkpoint;
    struct error err;
    if (files->assignment->chained)
        return NEVER_MS;
    bool is_due = clock_steady_ms() >= checkpoint->next_look_ms && checkpoint_is_due(checkpoint);
    if (files->assignment->rank > 0) {
        if (is_due)
            files_warn_of_unkept(files);
        return files->warned ? NEVER_MS : checkpoint->next_look_ms;
    }
    if (errand->under_way && (!errand->pid || checkpoint->copy == COPY_SPOILED))
        copier_finish(files, errand);
    if (is_due && (copier_announce(files, agent, false, false, &err) < 0 ||
                   errand_start(errand, files_commit_copy, files, agent->fd, &err) < 0)) {
        checkpoint_copied(checkpoint, 0, clock_steady_ms());
        files->next_checkpoint_id++;
    }
    if (errand->pid && checkpoint->copy == COPY_WHOLE)
        kill(errand->pid, FILES_WHOLE_SIGNAL);
    return checkpoint->next_look_ms;
}

bool copier_has_hope(struct files *files)
{
    struct error unreadable;
    bool dirty;
    return checkpoint_look(&files->checkpoint, &dirty, &unreadable) == 0 &&
           files->checkpoint.copy != COPY_SPOILED;
}
