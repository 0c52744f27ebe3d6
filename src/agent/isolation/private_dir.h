/* An attempt's private working folder: a copy of the submitted code, with what `prepare` left.
 *
 * A runner keeps its copy from one attempt to the next, and undoes only what the attempt changed.
 */
#pragma once

#include "agent/isolation/dir_pool.h"
#include "wire/copy_plan.h"
#include "wire/message.h"

/* A zeroed view has no copy yet. */
struct private_dir {
    char *source; /* the folder that it is a copy of */
    int64_t prepared;
    bool is_for_prepare;
    struct copy_plan plan;
    struct tree baseline;  /* the copy, as every attempt finds it */
    char *path;            /* NULL between attempts */
    struct dir_pool spare; /* the copy, between attempts */
    char *config_file;     /* the attempt's, from `path`, which is no change of its own; or NULL */

    bool is_on_volume; /* see private_dir_mark_on_volume() */
    int fd;            /* of the copy, if so */

    bool is_settled; /* see private_dir_settle(); the next two hold only then */
    bool is_untouched;
    struct tree last;
};

/* Leaves a clean copy of `source`, the assignment's snapshot, at `path`, in place of whatever is
 * there. */
MUST_CHECK int private_dir_open(struct private_dir *view, const char *source,
                                const struct assignment *assignment, const char *path,
                                struct error *err);

/* Other pods see the open copy, and nothing clears it away with this one. So private_dir_close()
 * deletes it, unless a later attempt elsewhere has taken its path. */
void private_dir_mark_on_volume(struct private_dir *view);

/* Lists what is new or changed, and the folders above that, into the empty `changes`. Python's
 * bytecode is left out. */
MUST_CHECK int private_dir_list_changes(const struct private_dir *view, struct tree *changes,
                                        struct error *err);

/* Whether this file of the baseline is still there, but changed. */
bool private_dir_has_rewritten(const struct private_dir *view, const struct tree_entry *original);

/* Once nothing writes there any more, lists the copy for all later calls. It deletes the bytecode
 * of modules that the attempt made. */
void private_dir_settle(struct private_dir *view);

/* Undoes the attempt's changes, and makes the copy the spare. A copy that cannot be put back in
 * order is deleted. */
void private_dir_close(struct private_dir *view);

/* Deletes the copy too. */
void private_dir_free(struct private_dir *view);
