/* Decides what a private copy of a folder holds, so that making the copy stays cheap. Large
 * files, folders with very many files, and environments become links to the originals. Source
 * files are always copied. */
#pragma once

#include "base/file_tree.h"
#include "base/strlist.h"

/* A zeroed plan is empty. */
struct private_copy_plan {
    struct tree tree; /* a link to an original has the original's absolute path as its target */
    /* files linked for their size, largest first, each as "SIZE MTIME_NS PATH" */
    struct strlist files;
    struct strlist folders; /* folders linked because they hold too many files */
};

/* Replaces "SIZE MTIME_NS " for a linked file that is allowed to change. */
#define PRIVATE_COPY_PLAN_MAY_CHANGE "- - "

/* The most data that a snapshot copies when it can link to the rest. */
#define PRIVATE_COPY_PLAN_COPIED_BYTES (64 * MIB)

struct copy_limits {
    int64_t max_bytes; /* the largest files are linked until the rest fit in this */
    /* link folders with very many files; what tasks write there is then shared */
    bool links_folders;
};

/* Scans `root` into the empty `plan`. The filter is asked first, and the limits apply only to
 * the entries that it keeps. */
MUST_CHECK int private_copy_plan_make(const char *root, struct tree_filter filter,
                                      struct copy_limits limits, struct private_copy_plan *plan,
                                      struct error *err);

void private_copy_plan_free(struct private_copy_plan *plan);
DEFINE_AUTO_STRUCT(struct private_copy_plan, private_copy_plan_free)

/* Adds a link into `root` for each of `files` that the plan lacks. `files` is formatted like
 * `private_copy_plan.files`. */
void private_copy_plan_add_links(struct private_copy_plan *plan, const char *root,
                                 const struct strlist *files);

/* Returns the PATH part of one item of `private_copy_plan.files`. The result points into `file`. */
const char *private_copy_plan_path(const char *file);

/* Returns the path of the first of `files` whose size or time has changed, or NULL. Log files
 * and those marked PRIVATE_COPY_PLAN_MAY_CHANGE are ignored. */
const char *private_copy_plan_find_change(const char *root, const struct strlist *files);

/* True for a folder of installed packages or of git, which is always linked. */
bool private_copy_plan_is_environment(const char *folder);

/* True if the file's name is that of code or configuration. */
bool private_copy_plan_is_source(const char *path);

/* True if the file's name is that of a log. CSV files do not count, because they may be data. */
bool private_copy_plan_is_log(const char *path);
