/* An attempt's private working directory: a copy of the submitted code, plus what `prepare`
 * added. A runner keeps its copy from one attempt to the next, and undoes only what the attempt
 * changed. */
#pragma once

#include "agent/isolation/empty_dir_pool.h"
#include "wire/message.h"
#include "wire/private_copy_plan.h"

/* A zeroed struct has no copy yet. */
struct private_dir {
    char *source; /* the folder that was copied */
    int64_t prepared;
    bool is_for_prepare;
    struct private_copy_plan plan;
    struct tree baseline; /* the listing of the copy as every attempt finds it */
    char *path;           /* NULL between attempts */
    struct dir_pool pool; /* holds the copy between attempts */
    /* the generated configuration file, relative to `path`, or NULL; it does not count as a
     * change */
    char *config_file;

    bool is_on_volume; /* see private_dir_mark_on_volume() */
    int fd;            /* an open descriptor of the copy, if `is_on_volume` */

    /* private_dir_finalize() has run; `is_untouched` and `final_listing` are valid only then */
    bool is_finalized;
    bool is_untouched;
    struct tree final_listing;
};

/* Puts a clean copy of `source`, the assignment's snapshot, at `path`, replacing whatever is
 * there. */
MUST_CHECK int private_dir_open(struct private_dir *dir, const char *source,
                                const struct assignment *assignment, const char *path,
                                struct error *err);

/* Makes what the open copy holds now the baseline, so that it does not count as a change. */
MUST_CHECK int private_dir_take_baseline(struct private_dir *dir, struct error *err);

/* Marks the open copy as being on a shared volume, where it would outlive this pod.
 * private_dir_close() then deletes it, unless a later attempt in another pod has taken over its
 * path. */
void private_dir_mark_on_volume(struct private_dir *dir);

/* Lists new and changed entries, with their parent folders, into the empty `changes`. Python
 * bytecode is left out. */
MUST_CHECK int private_dir_list_changes(const struct private_dir *dir, struct tree *changes,
                                        struct error *err);

/* True if this file of the baseline still exists but has changed. */
bool private_dir_has_rewritten(const struct private_dir *dir, const struct tree_entry *original);

/* Call this once nothing writes to the copy any more. It scans the copy once for all later
 * calls, and deletes the bytecode of modules that the attempt created. */
void private_dir_finalize(struct private_dir *dir);

/* Undoes the attempt's changes and keeps the copy for the next attempt. If that fails, the copy
 * is deleted. */
void private_dir_close(struct private_dir *dir);

/* Also deletes the copy. */
void private_dir_free(struct private_dir *dir);
