/* The folders and files of the attempt that a runner is running, with the state of everything that
 * watches them. */
#pragma once

#include "agent/checkpoint/checkpoint_watch.h"
#include "agent/config.h"
#include "agent/isolation/read_watch.h"
#include "agent/metrics/metric_files.h"
#include "wire/agent_paths.h"
#include "wire/kept_connection.h"
#include "wire/message.h"

/* A file in the private directory that may be left over from an earlier run; see
 * agent/isolation/stale_input_check.h. */
struct leftover_candidate {
    const struct tree_entry *entry;
    size_t watch;
};

struct attempt_files {
    const struct agent_config *config;
    const struct assignment *assignment;
    struct kept_connection *kept_connection; /* NULL unless transfers are encrypted */
    struct agent_paths workspace;
    char *config_file; /* the path of the generated configuration file, or NULL */
    char *module_log;  /* see python_log_path() */
    struct checkpoint_watch checkpoint;
    struct metric_files metrics;
    int64_t next_checkpoint_id;
    int stderr_fd;         /* the write end of the attempt's stderr */
    bool warned;           /* the log has the warning that this rank's files are not kept */
    bool has_partial_save; /* the attempt was stopped in the middle of a save */

    struct private_dir *private_dir; /* NULL unless the attempt has a private directory */
    struct read_watch *reads;
    struct leftover_candidate *candidates;
    size_t candidate_count;
    struct tree restored; /* see agent/checkpoint/checkpoint_restore.h */
    size_t first_restored_watch;
    struct preexisting_files old_files;
    struct append_watch appends;
    enum appended appended; /* set once the attempt has ended */
};

#define ATTEMPT_FILES_SNAPSHOT_PREFIX "snapshot-"

/* Return the snapshot's folder, the code's folder (with or without a snapshot), and the
 * command's working folder. The caller frees the result. */
NEVER_NULL char *attempt_files_snapshot_path(const struct attempt_files *files);
NEVER_NULL char *attempt_files_code_folder(const struct attempt_files *files);
NEVER_NULL char *attempt_files_working_folder(const struct attempt_files *files);

/* Copies the listed entries from one folder into another, replacing what is there. Files are
 * hard-linked where possible. */
MUST_CHECK int attempt_files_overlay(const char *from, const char *to, const struct tree *tree,
                                     struct error *err);

/* Waits for an exclusive lock on creating `path`. The lock lasts until `*fd` is closed. */
MUST_CHECK int attempt_files_lock(const char *path, int *fd, struct error *err);

/* Returns a source that covers all of the checkpoint folder, the output folder and the private
 * directory. */
struct commit_source attempt_files_full_source(const struct attempt_files *files);

/* True if a changed file in any of those folders, other than a log, is open for writing. */
bool attempt_files_are_being_saved(const struct attempt_files *files);

/* True if this full path matches the configured metric file, which the runner itself reads. */
bool attempt_files_is_metric_file(const struct attempt_files *files, const char *path);

/* Warns once, in the log of a rank other than 0, that the files it wrote are not kept. */
void attempt_files_warn_not_kept(struct attempt_files *files);
