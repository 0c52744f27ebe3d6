#include "agent/restore.h"

#include <stdio.h>
#include <string.h>

#include "base/fs.h"
#include "base/glob.h"

/* The two may be on different file systems. */
static int move_entries(const char *from, const char *to, struct error *err)
{
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(from, (struct tree_filter){ 0 }, &tree, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    return files_overlay(from, to, &tree, err) < 0 ? -1 : fs_remove(from, err);
}

int restore_unpack(const struct files *files, struct error *err)
{
    AUTO_FREE char *output = xasprintf("%s/" COMMIT_OUTPUT_PART, files->workspace.checkpoint);
    AUTO_FREE char *working = xasprintf("%s/" COMMIT_WORKING_PART, files->workspace.checkpoint);
    if (move_entries(output, files->workspace.output, err) < 0 ||
        (files->view ? move_entries(working, files->view->path, err) : fs_remove(working, err)) < 0)
        return error_wrap(err, "could not restore the checkpoint");
    return 0;
}

/* Data that the task downloaded is read whether or not it resumes. */
static bool may_hold_progress(const struct files *files, const struct tree_entry *entry)
{
    static const char *const data[] = { "**/data/*/**", "**/dataset*/*/**", "**/*cache*/*/**" };
    for (size_t i = 0; i < ARRAY_LEN(data); i++)
        if (glob_match(data[i], entry->path))
            return false;
    AUTO_FREE char *path = saves_locate(&files->checkpoint.source, entry->path);
    return entry->kind == TREE_FILE && !files_is_followed(files, path);
}

void restore_watch(struct files *files)
{
    const struct tree *committed = &files->checkpoint.committed;
    if (saves_hold_a_checkpoint(committed))
        return;
    for (size_t i = 0; i < committed->len; i++)
        if (may_hold_progress(files, &committed->entries[i]))
            tree_add(&files->restored, "", &committed->entries[i]);
    if (files->restored.len > READS_MAX_FILES)
        tree_free(&files->restored);
    for (size_t i = 0; i < files->restored.len; i++) {
        AUTO_FREE char *path =
            saves_locate(&files->checkpoint.source, files->restored.entries[i].path);
        size_t watch = reads_watch(files->reads, path);
        if (i == 0)
            files->first_restored_watch = watch;
    }
}

/* The last folder above `path` that is named as Lightning, Hydra, TensorBoard and W&B name the one
 * that they make at each start; or NULL. */
static char *find_start_folder(const char *path)
{
    static const char *const names[] = {
        "version_[0-9]*",
        "*[0-9][0-9][-:][0-5][0-9][-:][0-5][0-9]*",
        "*20[0-9][0-9][01][0-9][0-3][0-9][-_][0-2][0-9][0-5][0-9]*",
    };
    AUTO_FREE char *folder = xstrdup(path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (glob_match_name(names, ARRAY_LEN(names), folder))
            return STEAL(folder);
    }
    return NULL;
}

static bool has_news_in(const struct files *files, const struct tree *now, const char *folder)
{
    size_t len = strlen(folder);
    for (size_t i = 0; i < now->len; i++) {
        const struct tree_entry *entry = &now->entries[i];
        if (entry->kind == TREE_FILE && strncmp(entry->path, folder, len) == 0 &&
            entry->path[len] == '/' && !tree_has_same(&files->restored, entry))
            return true;
    }
    return false;
}

/* A file that lies untouched anywhere else may have been found by its name, and so skipped. */
static bool has_started_over(const struct files *files, const struct tree *now,
                             struct strlist *abandoned)
{
    bool redone = false;
    for (size_t i = 0; i < files->restored.len; i++) {
        const struct tree_entry *entry = &files->restored.entries[i];
        enum first_use use = reads_first_use(files->reads, files->first_restored_watch + i);
        AUTO_FREE char *folder = find_start_folder(entry->path);
        bool is_log = saves_is_log(entry);
        if (use == USE_READ || use == USE_UNKNOWN ||
            (!folder && !is_log && tree_has_same(now, entry)))
            return false;
        redone = redone || folder || !is_log;
        if (folder && !strlist_has(abandoned, folder) && !has_news_in(files, now, folder))
            strlist_add(abandoned, folder);
    }
    return redone;
}

static bool has_new_start_folder(const struct files *files, const struct tree *now,
                                 const struct strlist *abandoned)
{
    for (size_t i = 0; i < now->len; i++) {
        AUTO_FREE char *folder = find_start_folder(now->entries[i].path);
        if (folder && now->entries[i].kind == TREE_FILE &&
            !tree_find(&files->restored, now->entries[i].path) && !strlist_has(abandoned, folder))
            return true;
    }
    return false;
}

/* The script may have resumed from a place that is not watched, so only the coordinator, which
 * knows its epochs, deletes anything. */
static void set_aside(const struct files *files, const char *folder)
{
    const char *own = saves_own_path(folder);
    AUTO_FREE char *from = saves_locate(&files->checkpoint.source, folder);
    AUTO_FREE char *to =
        xasprintf("%.*s" OUTPUT_SET_ASIDE "/%s", (int)(strlen(from) - strlen(own)), from, own);
    AUTO_FREE char *parent = xstrndup(to, (size_t)(strrchr(to, '/') - to));
    struct error stays;
    if (fs_make_dirs(parent, 0777, &stays) == 0)
        rename(from, to);
}

bool restore_set_aside_if_ignored(struct files *files)
{
    AUTO(tree_free) struct tree now = { 0 };
    AUTO(strlist_free) struct strlist abandoned = { 0 };
    struct error unreadable;
    if (files->restored.len == 0)
        return false;
    reads_update(files->reads);
    if (saves_list(&files->checkpoint.source, &now, &unreadable) < 0 ||
        !has_started_over(files, &now, &abandoned) ||
        (abandoned.len > 0 && !has_new_start_folder(files, &now, &abandoned)))
        return false;
    for (size_t i = 0; i < abandoned.len; i++)
        set_aside(files, abandoned.items[i]);
    return true;
}
