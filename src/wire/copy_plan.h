/* Decides what a private copy of a folder holds, so that making it stays cheap. Large files,
 * folders of very many files, and environments are links to the originals. Source files are always
 * copied. */
#pragma once

#include "base/file_tree.h"
#include "base/strlist.h"

/* A zeroed plan is empty. */
struct copy_plan {
    struct tree tree;       /* a link to an original has its full path as the target */
    struct strlist files;   /* those linked for their size, largest first: "SIZE MTIME_NS PATH" */
    struct strlist folders; /* those linked for the number of their files */
};

/* In place of the size and time of a file that is linked for another reason. */
#define COPY_PLAN_MAY_CHANGE "- - "

/* How much data a snapshot that can link to its original holds. */
#define COPY_PLAN_COPIED_BYTES (64 * MIB)

struct copy_limits {
    int64_t max_bytes;  /* the largest files are linked until the rest come to this */
    bool links_folders; /* of very many files; what is written there is then shared */
};

/* The filter has the first say. */
MUST_CHECK int copy_plan_make(const char *root, struct tree_filter filter,
                              struct copy_limits limits, struct copy_plan *plan, struct error *err);

void copy_plan_free(struct copy_plan *plan);
DEFINE_AUTO_STRUCT(struct copy_plan, copy_plan_free)

/* Adds a link into `root` for each of `files` that the plan lacks. */
void copy_plan_add_links(struct copy_plan *plan, const char *root, const struct strlist *files);

/* The path in one of `files`, which it points into. */
const char *copy_plan_path(const char *file);

/* The path of the first of `files` that is no longer as it was, or NULL. Logs may change. */
const char *copy_plan_find_change(const char *root, const struct strlist *files);

/* True for code and configuration, by the path's last name. */
bool copy_plan_is_source(const char *path);

/* The same for logs that are never data, as a CSV file may be. */
bool copy_plan_is_log(const char *path);
