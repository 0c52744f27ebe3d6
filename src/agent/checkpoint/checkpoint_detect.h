/* Lists the files of a commit, and judges from the files alone whether they hold a complete
 * save.
 *
 * Logs often sit next to a save, always open and always growing. They are recognised by name and
 * are copied up to their current length, but they never delay a commit. */
#pragma once

#include "agent/checkpoint/append_watch.h"
#include "agent/isolation/private_dir.h"
#include "base/alloc.h"

/* The folders that make up a commit. The checkpoint folder is at the top of the commit's tree.
 * The output folder and the private directory's changes are its extra parts, under the names
 * COMMIT_OUTPUT_PART and COMMIT_WORKING_PART. */
struct commit_source {
    const char *folder;
    const char *complete;                  /* the glob that marks a finished subfolder, or "" */
    const char *output;                    /* the output folder, or NULL to leave it out */
    const struct private_dir *private_dir; /* NULL to leave it out */
    /* globs that select from the private directory; NULL for everything */
    const struct strlist *only;
    bool always_lists_output; /* list the output folder even if the other two hold no file */
    const struct append_watch *appends; /* for opening files; may be NULL */
};

/* How much a save wrote, not counting logs. */
struct save_size {
    int64_t files;
    int64_t bytes;
};

/* Lists a commit into the empty `tree`, leaving out subfolders that lack their marker. A missing
 * folder counts as empty. */
MUST_CHECK int commit_files_list(const struct commit_source *source, struct tree *tree,
                                 struct error *err);

/* Appends, under `prefix`, each file that matches a glob or is inside a folder that does,
 * together with its parent folders. With no globs it appends everything, unless `from` holds
 * only folders. */
void commit_files_select(const struct tree *from, const struct strlist *globs, const char *prefix,
                         struct tree *to);

/* Returns the full path of a commit's entry. The caller frees it. */
NEVER_NULL char *commit_files_locate(const struct commit_source *source, const char *path);
/* Returns an entry's path relative to its own part. The result points into `path`. */
const char *commit_files_path_in_part(const char *path);

/* True if the entry is in an extra part, and not in the checkpoint folder. */
bool commit_files_is_extra(const char *path);
bool checkpoint_detect_is_log(const struct tree_entry *entry);

bool checkpoint_detect_has_file(const struct tree *tree);

/* True if the checkpoint folder has a file. In that case only the checkpoint folder decides when
 * there is a new save. */
bool checkpoint_detect_has_checkpoint(const struct tree *tree);

/* True if the save is unchanged, apart from logs that grew. The extra parts are compared only if
 * the checkpoint folder has no file. */
bool checkpoint_detect_match(const struct tree *before, const struct tree *after);
/* Like checkpoint_detect_match(), but always compares the extra parts too. */
bool checkpoint_detect_match_fully(const struct tree *before, const struct tree *after);

/* Measures the files that are new or changed since `committed`. */
struct save_size checkpoint_detect_measure(const struct tree *committed, const struct tree *now);

/* True if `fd` is the file that was listed at `path` and its contents are unchanged, even if it
 * has been moved. A log that has grown counts as unchanged. */
bool checkpoint_detect_file_is_intact(const char *path, const struct tree_entry *listed, int fd);

/* True for a text file in an extra part, which may be a log whatever its name. */
bool checkpoint_detect_may_be_log(const struct tree_entry *entry, int fd);

/* True if the tree holds a file that is not a log. */
bool checkpoint_detect_has_non_log(const struct tree *tree);

/* True if some process has the file open for writing. */
bool checkpoint_detect_file_is_open(const struct commit_source *source,
                                    const struct tree_entry *entry);

/* True if a file that differs from `committed`, and is not a log, is open for writing. */
bool checkpoint_detect_is_writing(const struct commit_source *source, const struct tree *committed,
                                  const struct tree *now);

/* True if a save is being written over an old one: a file has been replaced, but its marker has
 * not. */
bool checkpoint_detect_has_stale_marker(const char *complete, const struct tree *committed,
                                        const struct tree *now);
