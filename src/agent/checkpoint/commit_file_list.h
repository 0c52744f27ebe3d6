/* Lists the files that a checkpoint commit is made of, and maps their paths to the disk. */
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
