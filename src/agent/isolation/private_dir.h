/* An attempt's private working folder: a copy of the submitted code, with what `prepare` left.
 *
 * A runner keeps its copy from one attempt to the next, and undoes only what the attempt changed.
 */
#pragma once

#include "agent/isolation/dir_pool.h"
#include "base/copy_plan.h"
#include "wire/message.h"

/* A zeroed view has no copy yet. */
struct view {
    char *source; /* the folder that it is a copy of */
    int64_t prepared;
    bool is_for_prepare;
    struct copy_plan plan;
    struct tree baseline; /* the copy, as every attempt finds it */
    char *path;           /* NULL between attempts */
    struct spare spare;   /* the copy, between attempts */
    char *config_file;    /* the attempt's, from `path`, which is no change of its own; or NULL */

    bool is_on_volume; /* see view_mark_on_volume() */
    int fd;            /* of the copy, if so */

    bool is_settled; /* see view_settle(); the next two hold only then */
    bool is_untouched;
    struct tree last;
};

/* Leaves a clean copy of `source`, the assignment's snapshot, at `path`, in place of whatever is
 * there. */
MUST_CHECK int view_open(struct view *view, const char *source, const struct assignment *assignment,
                         const char *path, struct error *err);

/* Other pods see the open copy, and nothing clears it away with this one. So view_close() deletes
 * it, unless a later attempt elsewhere has taken its path. */
void view_mark_on_volume(struct view *view);

/* Lists what is new or changed, and the folders above that, into the empty `changes`. Python's
 * bytecode is left out. */
MUST_CHECK int view_list_changes(const struct view *view, struct tree *changes, struct error *err);

/* Whether this file of the baseline is still there, but changed. */
bool view_has_rewritten(const struct view *view, const struct tree_entry *original);

/* Once nothing writes there any more, lists the copy for all later calls. It deletes the bytecode
 * of modules that the attempt made. */
void view_settle(struct view *view);

/* Undoes the attempt's changes, and makes the copy the spare. A copy that cannot be put back in
 * order is deleted. */
void view_close(struct view *view);

/* Deletes the copy too. */
void view_free(struct view *view);
