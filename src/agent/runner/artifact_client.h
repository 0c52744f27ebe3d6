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

/* A file of the view that may be a leftover; see agent/isolation/snapshot_check.h. */
struct candidate {
    const struct tree_entry *entry;
    size_t watch;
};

struct artifact_client {
    const struct agent_config *config;
    const struct assignment *assignment;
    struct agent_paths workspace;
    char *config_file; /* where config_file.h has written it, or NULL */
    struct checkpoint checkpoint;
    struct metric_files metrics;
    int64_t next_checkpoint_id;
    int stderr_fd; /* the attempt's */
    bool warned;   /* of files that are not kept */
    bool is_torn;  /* the attempt was ended in the middle of a save */

    struct private_dir *view; /* NULL unless the attempt has a private working folder */
    struct read_watch *reads;
    struct candidate *candidates;
    size_t candidate_count;
    struct tree restored; /* see agent/checkpoint/checkpoint_restore.h */
    size_t first_restored_watch;
    struct preexisting_files old_files;
    struct append_watch appends;
    enum appended appended; /* once the attempt has ended */
};

#define ARTIFACT_CLIENT_SNAPSHOT_PREFIX "snapshot-"

/* Where the assignment's snapshot lies, where its code is whether or not it has one, and where its
 * command runs. The caller frees each. */
NEVER_NULL char *artifact_client_snapshot_path(const struct artifact_client *files);
NEVER_NULL char *artifact_client_code_folder(const struct artifact_client *files);
NEVER_NULL char *artifact_client_working_folder(const struct artifact_client *files);

MUST_CHECK int artifact_client_fetch_snapshot(const struct artifact_client *files,
                                              struct error *err);

/* Puts the entries of one folder into another, in place of what is there. Files share their
 * contents where they can. */
MUST_CHECK int artifact_client_overlay(const char *from, const char *to, const struct tree *tree,
                                       struct error *err);

/* Waits for the sole right to make `path`, which lasts until `*fd` is closed. */
MUST_CHECK int artifact_client_lock(const char *path, int *fd, struct error *err);

/* False if artifact_client_fetch() has nothing to do. */
bool artifact_client_need_fetching(const struct artifact_client *files);

/* Brings in the checkpoint, the prepared folder and the code. */
MUST_CHECK int artifact_client_fetch(const struct artifact_client *files, struct error *err);

/* Tells the process that commits a copy that it has become COPY_WHOLE. It must be blocked. */
#define ARTIFACT_CLIENT_WHOLE_SIGNAL SIGUSR1

/* For a running task: commits `checkpoint.copied` as `next_checkpoint_id`. ERR_CONFLICT if the task
 * spoiled the copy, or if the attempt is no longer the current one. */
MUST_CHECK int artifact_client_commit_copy(const struct artifact_client *files, struct error *err);

/* The same once the task has ended, when no file needs holding. */
MUST_CHECK int artifact_client_commit_checkpoint(const struct artifact_client *files,
                                                 struct error *err);

/* The checkpoint folder, the output folder and the view, with nothing left out. */
struct save_source artifact_client_source_of_all(const struct artifact_client *files);

/* True if a file in any of them that is no log is open for writing. */
bool artifact_client_are_being_saved(const struct artifact_client *files);

/* True if this full path may be the metric file, which the runner itself reads. */
bool artifact_client_is_followed(const struct artifact_client *files, const char *path);

/* For a rank after the first that has written such files: says so in its log, once. */
void artifact_client_warn_of_unkept(struct artifact_client *files);

MUST_CHECK int artifact_client_deliver_output(const struct artifact_client *files,
                                              struct error *err);

/* Delivers `folder` as FOLDER_ITEMS. */
MUST_CHECK int artifact_client_deliver_items(const struct artifact_client *files,
                                             const char *folder, struct error *err);
