/* Tells, from the outside, whether a checkpoint folder holds a whole save.
 *
 * Logs often lie beside a save, always open and always growing. They are known by their names, and
 * are copied as far as they have got, but never hold a commit up. */
#pragma once

#include "agent/checkpoint/append_watch.h"
#include "agent/isolation/private_dir.h"
#include "base/alloc.h"

/* The folders that a commit is made of. Its tree has the first at its top, and the other two, its
 * side parts, under the names in wire/message.h. */
struct save_source {
    const char *folder;
    const char *complete;           /* the glob that marks a finished subfolder, or "" */
    const char *output;             /* NULL for a commit of `folder` alone */
    const struct private_dir *view; /* or NULL */
    const struct strlist *only;     /* globs that limit what is taken of the view; or NULL */
    bool lists_lone_output; /* else the output is listed only beside files of the other two */
    const struct append_watch *appends; /* to open files with; or NULL */
};

/* How much a save wrote, apart from logs. */
struct save_size {
    int64_t files;
    int64_t bytes;
};

/* Lists a commit into the empty `tree`, without the subfolders that lack their marker. A missing
 * folder is empty. */
MUST_CHECK int checkpoint_detect_list(const struct save_source *source, struct tree *tree,
                                      struct error *err);

/* Appends under `prefix` the files that one of the globs names, or lies in a folder that it names,
 * with the folders above them. With no globs it takes all, unless that is nothing but folders. */
void checkpoint_detect_select(const struct tree *from, const struct strlist *globs,
                              const char *prefix, struct tree *to);

/* The full path of an entry of a commit, for the caller to free; and its path within its part. */
NEVER_NULL char *checkpoint_detect_locate(const struct save_source *source, const char *path);
const char *checkpoint_detect_own_path(const char *path);

bool checkpoint_detect_is_side(const char *path);
bool checkpoint_detect_is_log(const struct tree_entry *entry);

bool checkpoint_detect_hold_a_file(const struct tree *tree);

/* True if the checkpoint folder has a file. Then it alone says when there is a new save. */
bool checkpoint_detect_hold_a_checkpoint(const struct tree *tree);

/* True if nothing has changed but for logs that grew: in what makes a save, and in any part. */
bool checkpoint_detect_match(const struct tree *before, const struct tree *after);
bool checkpoint_detect_match_fully(const struct tree *before, const struct tree *after);

struct save_size checkpoint_detect_measure(const struct tree *committed, const struct tree *now);

/* True if `fd` is the file that was listed at `path`, and still holds what it did, wherever it has
 * been moved to. */
bool checkpoint_detect_file_is_intact(const char *path, const struct tree_entry *listed, int fd);

/* True for a text file of a side part, which may be a log under any name. */
bool checkpoint_detect_may_be_log(const struct tree_entry *entry, int fd);

/* True if the tree holds a file that is not a log. */
bool checkpoint_detect_hold_more_than_logs(const struct tree *tree);

bool checkpoint_detect_file_is_open(const struct save_source *source,
                                    const struct tree_entry *entry);

/* True if a file that differs from `committed` is open for writing, and is no log. */
bool checkpoint_detect_are_open(const struct save_source *source, const struct tree *committed,
                                const struct tree *now);

/* True if a save is being written over an old one: a file was replaced, but not yet its marker. */
bool checkpoint_detect_have_stale_marker(const char *complete, const struct tree *committed,
                                         const struct tree *now);
