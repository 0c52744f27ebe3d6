/* The folders that an attempt takes from the coordinator and hands back. These calls block, and
 * wait out a coordinator that is away, so they run in a process that the runner can kill. */
#pragma once

#include <signal.h>

#include "agent/checkpoint/checkpoint_watch.h"
#include "agent/config.h"
#include "agent/isolation/read_watch.h"
#include "agent/metrics/metric_files.h"
#include "wire/agent_paths.h"
#include "wire/message.h"

/* A file of the view that may be a leftover; see folder_check.h. */
struct candidate {
    const struct tree_entry *entry;
    size_t watch;
};

struct files {
    const struct agent_config *config;
    const struct assignment *assignment;
    struct workspace workspace;
    char *config_file; /* where config_file.h has written it, or NULL */
    struct checkpoint checkpoint;
    struct metric_files metrics;
    int64_t next_checkpoint_id;
    int stderr_fd; /* the attempt's */
    bool warned;   /* of files that are not kept */
    bool is_torn;  /* the attempt was ended in the middle of a save */

    struct view *view; /* NULL unless the attempt has a private working folder */
    struct reads *reads;
    struct candidate *candidates;
    size_t candidate_count;
    struct tree restored; /* see restore.h */
    size_t first_restored_watch;
    struct old_files old_files;
    struct appends appends;
    enum appended appended; /* once the attempt has ended */
};

#define FILES_SNAPSHOT_PREFIX "snapshot-"

/* Where the assignment's snapshot lies, where its code is whether or not it has one, and where its
 * command runs. The caller frees each. */
NEVER_NULL char *files_snapshot_path(const struct files *files);
NEVER_NULL char *files_code_folder(const struct files *files);
NEVER_NULL char *files_working_folder(const struct files *files);

MUST_CHECK int files_fetch_snapshot(const struct files *files, struct error *err);

/* Puts the entries of one folder into another, in place of what is there. Files share their
 * contents where they can. */
MUST_CHECK int files_overlay(const char *from, const char *to, const struct tree *tree,
                             struct error *err);

/* Waits for the sole right to make `path`, which lasts until `*fd` is closed. */
MUST_CHECK int files_lock(const char *path, int *fd, struct error *err);

/* False if files_fetch() has nothing to do. */
bool files_need_fetching(const struct files *files);

/* Brings in the checkpoint, the prepared folder and the code. */
MUST_CHECK int files_fetch(const struct files *files, struct error *err);

/* Tells the process that commits a copy that it has become COPY_WHOLE. It must be blocked. */
#define FILES_WHOLE_SIGNAL SIGUSR1

/* For a running task: commits `checkpoint.copied` as `next_checkpoint_id`. ERR_CONFLICT if the task
 * spoiled the copy, or if the attempt is no longer the current one. */
MUST_CHECK int files_commit_copy(const struct files *files, struct error *err);

/* The same once the task has ended, when no file needs holding. */
MUST_CHECK int files_commit_checkpoint(const struct files *files, struct error *err);

/* The checkpoint folder, the output folder and the view, with nothing left out. */
struct save_source files_source_of_all(const struct files *files);

/* True if a file in any of them that is no log is open for writing. */
bool files_are_being_saved(const struct files *files);

/* True if this full path may be the metric file, which the runner itself reads. */
bool files_is_followed(const struct files *files, const char *path);

/* For a rank after the first that has written such files: says so in its log, once. */
void files_warn_of_unkept(struct files *files);

MUST_CHECK int files_deliver_output(const struct files *files, struct error *err);

/* Delivers `folder` as FOLDER_ITEMS. */
MUST_CHECK int files_deliver_items(const struct files *files, const char *folder,
                                   struct error *err);
