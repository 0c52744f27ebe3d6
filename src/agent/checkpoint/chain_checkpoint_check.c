#include "agent/checkpoint/chain_checkpoint_check.h"

#include "agent/checkpoint/checkpoint_completeness.h"
#include "base/path_glob_match.h"

#define INCOMPLETE "it exited 0 but left no whole checkpoint: "
#define MARKER_REMEDY "; write that file last in every save, or correct checkpoint.complete"

enum contents {
    CONTENTS_NONE,
    CONTENTS_LOGS,
    CONTENTS_SAVE,
};

static enum contents classify_contents(const struct tree *tree)
{
    enum contents contents =
        checkpoint_completeness_has_non_log(tree) ? CONTENTS_SAVE : CONTENTS_NONE;
    for (size_t i = 0; i < tree->len; i++)
        if (tree->entries[i].kind != TREE_FOLDER)
            contents = MAX(contents, tree->entries[i].target ? CONTENTS_SAVE : CONTENTS_LOGS);
    return contents;
}

/* Returns when the item last wrote a marker, or 0 if it wrote none. */
static int64_t newest_marker_ns(const char *complete, const struct tree *restored,
                                const struct tree *finished)
{
    int64_t newest_ns = 0;
    for (size_t i = 0; i < finished->len; i++) {
        const struct tree_entry *entry = &finished->entries[i];
        if (glob_match(complete, entry->path) && !tree_has_same(restored, entry))
            newest_ns = MAX(newest_ns, MAX(entry->changed_ns, 1));
    }
    return newest_ns;
}

/* Returns a file that no marker covers, or NULL. If there is a new save, logs and older files
 * are ignored. */
static const char *find_unfinished_file(const struct tree *all, const struct tree *finished,
                                        int64_t saved_ns)
{
    for (size_t i = 0; i < all->len; i++) {
        struct tree_entry *entry = &all->entries[i];
        if (entry->kind == TREE_FOLDER || tree_find(finished, entry->path))
            continue;
        if (saved_ns == 0 ||
            (entry->changed_ns >= saved_ns &&
             checkpoint_completeness_has_non_log(&(struct tree){ entry, .len = 1 })))
            return entry->path;
    }
    return NULL;
}

static int check_markers(const char *folder, const char *complete, const struct tree *restored,
                         const struct tree *finished, struct error *err)
{
    AUTO(tree_free) struct tree all = { 0 };
    if (commit_files_list(&(struct commit_source){ folder, .complete = "" }, &all, err) < 0)
        return -1;
    int64_t saved_ns = newest_marker_ns(complete, restored, finished);
    const char *unfinished = find_unfinished_file(&all, finished, saved_ns);
    if (unfinished)
        return error_set(err, ERR_INVALID, INCOMPLETE "%s has no marker %s" MARKER_REMEDY,
                         unfinished, complete);
    if (checkpoint_completeness_has_stale_marker(complete, restored, finished))
        return error_set(err, ERR_INVALID,
                         INCOMPLETE "files were rewritten, but not their marker %s" MARKER_REMEDY,
                         complete);
    for (size_t i = 0; i < restored->len && saved_ns == 0; i++)
        if (!tree_find(finished, restored->entries[i].path))
            return error_set(err, ERR_INVALID,
                             INCOMPLETE "it removed %s, and wrote no new marker %s" MARKER_REMEDY,
                             restored->entries[i].path, complete);
    return 0;
}

int chain_checkpoint_check(const char *folder, const char *complete, const struct tree *restored,
                           struct error *err)
{
    AUTO(tree_free) struct tree finished = { 0 };
    if (commit_files_list(&(struct commit_source){ folder, .complete = complete }, &finished, err) <
            0 ||
        (*complete && check_markers(folder, complete, restored, &finished, err) < 0))
        return -1;
    if (classify_contents(&finished) < classify_contents(restored))
        return error_set(err, ERR_INVALID,
                         INCOMPLETE "it emptied ${checkpoint_dir}; save there, or leave the folder "
                                    "as it is to pass the last checkpoint on");
    return 0;
}
