/* Tells one version of a run's code from another. */
#pragma once

#include "base/file_tree.h"
#include "base/json.h"

/* Adds a SHA-256, in hex, of the names, modes, contents and link targets that `tree` lists under
 * `root`. A file that is listed as a link to itself is not read: its size and time stand for it.
 * Other times make no difference, nor do folders, ignored files, Python's caches and the entries
 * whose paths are keys of `but`, which may be NULL. Unless `files` is NULL, that object gets a
 * short digest under each path. */
MUST_CHECK int digest_add_tree(struct buf *out, const char *root, const struct tree *tree,
                               const json_t *but, json_t *files, struct error *err);

/* The same of only the scripts under `root`, for a folder that tasks write to as well. It looks at
 * a bounded number of entries. */
MUST_CHECK int digest_add_scripts(struct buf *out, const char *root, struct error *err);
