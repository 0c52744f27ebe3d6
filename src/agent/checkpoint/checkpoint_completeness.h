/* Judges from its files alone whether a folder holds a complete save.
 *
 * Logs often sit next to a save, always open and always growing. They are recognised by name and
 * are copied up to their current length, but they never delay a commit. */
#pragma once

#include "agent/checkpoint/commit_file_list.h"

/* How much a save wrote, not counting logs. */
struct save_size {
    int64_t files;
    int64_t bytes;
};

bool checkpoint_completeness_is_log(const struct tree_entry *entry);

bool checkpoint_completeness_has_file(const struct tree *tree);

/* True if the checkpoint folder has a file. In that case only the checkpoint folder decides when
 * there is a new save. */
bool checkpoint_completeness_has_checkpoint(const struct tree *tree);

/* True if the save is unchanged, apart from logs that grew. The extra parts are compared only if
 * the checkpoint folder has no file. */
bool checkpoint_completeness_match(const struct tree *before, const struct tree *after);

/* Like checkpoint_completeness_match(), but always compares the extra parts too. */
bool checkpoint_completeness_match_fully(const struct tree *before, const struct tree *after);

/* True for a file that is new or changed since `committed`, and is not a log. */
bool checkpoint_completeness_is_new_save_file(const struct tree *committed,
                                              const struct tree_entry *entry);

/* Measures the files that are new or changed since `committed`. */
struct save_size checkpoint_completeness_measure(const struct tree *committed,
                                                 const struct tree *now);

/* True if `fd` is the file that was listed at `path` and its contents are unchanged, even if it
 * has been moved. A log that has grown counts as unchanged. */
bool checkpoint_completeness_file_is_intact(const char *path, const struct tree_entry *listed,
                                            int fd);

/* True for a text file in an extra part, which may be a log whatever its name. */
bool checkpoint_completeness_may_be_log(const struct tree_entry *entry, int fd);

/* True if the tree holds a file that is not a log. */
bool checkpoint_completeness_has_non_log(const struct tree *tree);

/* True if some process has the file open for writing. */
bool checkpoint_completeness_file_is_open(const struct commit_source *source,
                                          const struct tree_entry *entry);

/* True if a file that differs from `committed`, and is not a log, is open for writing. */
bool checkpoint_completeness_is_writing(const struct commit_source *source,
                                        const struct tree *committed, const struct tree *now);

/* True if a save is being written over an old one: a file has been replaced, but its marker has
 * not. */
bool checkpoint_completeness_has_stale_marker(const char *complete, const struct tree *committed,
                                              const struct tree *now);
