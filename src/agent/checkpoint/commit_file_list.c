#include <string.h>

#include "agent/checkpoint/checkpoint_completeness.h"
#include "agent/checkpoint/commit_file_list.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/path_glob_match.h"
#include "wire/message.h"

static bool lacks_marker(const struct commit_source *source, const char *path)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", source->folder, path);
    AUTO(tree_free) struct tree inside = { 0 };
    struct error unreadable;
    if (tree_scan(folder, (struct tree_filter){ 0 }, &inside, &unreadable) < 0)
        return true;
    for (size_t i = 0; i < inside.len; i++) {
        AUTO_FREE char *full = xasprintf("%s%s%s", path, *path ? "/" : "", inside.entries[i].path);
        if (glob_match(source->complete, full))
            return false;
    }
    return true;
}

/* True if one of the path's ancestors directly contains a marker. */
static bool is_in_finished_folder(const struct commit_source *source, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *folder = xasprintf("%s/%.*s", source->folder, (int)(slash - path), path);
        AUTO(strlist_free) struct strlist names = { 0 };
        struct error unreadable;
        if (fs_list(folder, &names, &unreadable) < 0)
            return false;
        for (size_t i = 0; i < names.len; i++) {
            AUTO_FREE char *full = xasprintf("%.*s/%s", (int)(slash - path), path, names.items[i]);
            if (glob_match(source->complete, full))
                return true;
        }
    }
    return false;
}

/* A folder on the marker pattern's path is finished only if there is a marker somewhere below
 * it. */
static enum tree_choice skip_unfinished(void *context, const struct tree_entry *entry)
{
    const struct commit_source *source = context;
    if (entry->kind != TREE_FOLDER)
        return TREE_KEEP;
    const char *slash = strrchr(source->complete, '/');
    AUTO_FREE char *folders = xstrndup(source->complete, (size_t)(slash - source->complete));
    bool needs_marker =
        glob_leads_through(folders, entry->path) || glob_match(folders, entry->path);
    bool unfinished = needs_marker && lacks_marker(source, entry->path) &&
                      !is_in_finished_folder(source, entry->path);
    return unfinished ? TREE_SKIP : TREE_KEEP;
}

static int list_folder(const char *folder, struct tree_filter filter, struct tree *tree,
                       struct error *err)
{
    return tree_scan(folder, filter, tree, err) < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

static int list_checkpoint(const struct commit_source *source, struct tree *tree, struct error *err)
{
    struct tree_filter filter = { 0 };
    if (strchr(source->complete, '/'))
        filter = (struct tree_filter){ skip_unfinished, (void *)source };
    else if (*source->complete && lacks_marker(source, ""))
        return 0;
    return list_folder(source->folder, filter, tree, err);
}

static bool matches_any(const struct strlist *globs, const char *path)
{
    for (size_t i = 0; i < globs->len; i++) {
        AUTO_FREE char *inside = xasprintf("%s/**", globs->items[i]);
        if (glob_match(globs->items[i], path) || glob_match(inside, path))
            return true;
    }
    return false;
}

void commit_files_select(const struct tree *from, const struct strlist *globs, const char *prefix,
                         struct tree *to)
{
    bool takes_all = !globs || globs->len == 0;
    if (!checkpoint_completeness_has_file(from))
        return;
    const char *next = ""; /* Going backwards, a folder comes right after its contents. */
    for (size_t i = from->len; i-- > 0;) {
        const struct tree_entry *entry = &from->entries[i];

        if (!takes_all && !(entry->kind == TREE_FOLDER ? path_is_below(next, entry->path)
                                                       : matches_any(globs, entry->path)))
            continue;
        tree_add(to, prefix, entry);
        next = entry->path;
    }
    tree_sort(to);
}

static void add_part(struct tree *tree, const char *name, const struct tree *part,
                     const struct strlist *globs)
{
    AUTO_FREE char *prefix = xasprintf("%s/", name);
    AUTO_FREE char *path = xstrdup(name);
    size_t len = tree->len;
    commit_files_select(part, globs, prefix, tree);
    if (tree->len == len)
        return;
    tree_add(tree, "", &(struct tree_entry){ path, .kind = TREE_FOLDER, .mode = 0700 });
    tree_sort(tree);
}

int commit_files_list(const struct commit_source *source, struct tree *tree, struct error *err)
{
    AUTO(tree_free) struct tree working = { 0 };
    AUTO(tree_free) struct tree output = { 0 };
    if (list_checkpoint(source, tree, err) < 0 ||
        (source->private_dir && private_dir_list_changes(source->private_dir, &working, err) < 0))
        return -1;
    add_part(tree, COMMIT_WORKING_PART, &working, source->only);

    /* A script that saved no progress starts over, so its output is not needed either. */
    if (!source->output || !(source->always_lists_output || checkpoint_completeness_has_file(tree)))
        return 0;
    if (list_folder(source->output, (struct tree_filter){ 0 }, &output, err) < 0)
        return -1;
    add_part(tree, COMMIT_OUTPUT_PART, &output, NULL);
    return 0;
}

const char *commit_files_path_in_part(const char *path)
{
    const char *in_output = path_within(path, COMMIT_OUTPUT_PART);
    const char *in_working = path_within(path, COMMIT_WORKING_PART);
    return in_output ? in_output : in_working ? in_working : path;
}

bool commit_files_is_extra(const char *path)
{
    return commit_files_path_in_part(path) != path;
}

char *commit_files_locate(const struct commit_source *source, const char *path)
{
    if (source->output && path_within(path, COMMIT_OUTPUT_PART))
        return xasprintf("%s/%s", source->output, commit_files_path_in_part(path));
    if (source->private_dir && path_within(path, COMMIT_WORKING_PART))
        return xasprintf("%s/%s", source->private_dir->path, commit_files_path_in_part(path));
    return xasprintf("%s/%s", source->folder, path);
}
