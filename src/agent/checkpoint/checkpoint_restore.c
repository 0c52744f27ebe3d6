#include "agent/checkpoint/checkpoint_restore.h"

#include <stdio.h>
#include <string.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/path_glob_match.h"
#include "base/text.h"

/* The two folders may be on different file systems. */
static int move_entries(const char *from, const char *to, struct error *err)
{
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(from, (struct tree_filter){ 0 }, &tree, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    return attempt_files_overlay(from, to, &tree, err) < 0 ? -1 : fs_remove(from, err);
}

int checkpoint_restore_unpack(const struct attempt_files *files, struct error *err)
{
    AUTO_FREE char *output = xasprintf("%s/" COMMIT_OUTPUT_PART, files->workspace.checkpoint);
    AUTO_FREE char *working = xasprintf("%s/" COMMIT_WORKING_PART, files->workspace.checkpoint);
    if (move_entries(output, files->workspace.output, err) < 0 ||
        (files->private_dir ? move_entries(working, files->private_dir->path, err)
                            : fs_remove(working, err)) < 0)
        return error_wrap(err, "could not restore the checkpoint");
    return 0;
}

/* Downloaded data is excluded, because the task reads it whether or not it resumes. */
static bool may_hold_progress(const struct tree_entry *entry)
{
    static const char *const data[] = { "**/data/*/**", "**/dataset*/*/**", "**/*cache*/*/**" };
    for (size_t i = 0; i < ARRAY_LEN(data); i++)
        if (glob_match(data[i], entry->path))
            return false;
    return entry->kind == TREE_FILE;
}

static void watch_for_appends(struct attempt_files *files, const struct tree_entry *entry,
                              const char *path)
{
    const char *own = commit_files_path_in_part(entry->path);
    bool is_submitted = text_after(entry->path, COMMIT_WORKING_PART) &&
                        tree_find(&files->private_dir->baseline, own);
    AUTO_FREE char *original =
        is_submitted ? xasprintf("%s/%s", files->private_dir->source, own) : NULL;
    if (!private_copy_plan_is_source(own))
        append_watch_add(&files->appends, path, original);
}

void checkpoint_restore_watch(struct attempt_files *files)
{
    const struct tree *committed = &files->checkpoint.committed;
    size_t count = 0;
    for (size_t i = 0; i < committed->len; i++)
        count += may_hold_progress(&committed->entries[i]);
    if (checkpoint_completeness_has_checkpoint(committed) || count > READ_WATCH_MAX_FILES)
        return;
    for (size_t i = 0; i < committed->len; i++) {
        const struct tree_entry *entry = &committed->entries[i];
        if (!may_hold_progress(entry))
            continue;
        AUTO_FREE char *path = commit_files_locate(&files->checkpoint.source, entry->path);
        watch_for_appends(files, entry, path);
        if (attempt_files_is_metric_file(files, path))
            continue;
        size_t watch = read_watch_add(files->reads, path);
        if (files->restored.len == 0)
            files->first_restored_watch = watch;
        tree_add(&files->restored, "", entry);
    }
}

/* Returns the innermost ancestor of `path` that is named like the run folder that Lightning,
 * Hydra, TensorBoard and W&B create at each start, or NULL. */
static char *find_run_folder(const char *path)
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

static bool has_changes_in(const struct attempt_files *files, const struct tree *now,
                           const char *folder)
{
    for (size_t i = 0; i < now->len; i++) {
        const struct tree_entry *entry = &now->entries[i];
        if (entry->kind == TREE_FILE && path_is_below(entry->path, folder) &&
            !tree_has_same(&files->restored, entry))
            return true;
    }
    return false;
}

/* Also lists the current files into `now`. An untouched file that is neither a log nor in a run
 * folder counts as used, because the script may have seen that it exists and skipped that work. */
static bool has_ignored_restored(struct attempt_files *files, struct tree *now)
{
    struct error unreadable;
    read_watch_update(files->reads);
    for (size_t i = 0; i < files->restored.len; i++) {
        enum first_use use = read_watch_first_use(files->reads, files->first_restored_watch + i);
        if (use == FIRST_USE_READ || use == FIRST_USE_UNKNOWN)
            return false;
    }
    if (commit_files_list(&files->checkpoint.source, now, &unreadable) < 0)
        return false;
    for (size_t i = 0; i < files->restored.len; i++) {
        const struct tree_entry *entry = &files->restored.entries[i];
        AUTO_FREE char *folder = find_run_folder(entry->path);
        if (!folder && !checkpoint_completeness_is_log(entry) && tree_has_same(now, entry))
            return false;
    }
    return true;
}

struct append_watch_finding checkpoint_restore_find_appends(struct attempt_files *files)
{
    AUTO(tree_free) struct tree now = { 0 };
    if (files->appends.len == 0 || !has_ignored_restored(files, &now))
        return (struct append_watch_finding){ .appended = APPENDED_NONE };
    return append_watch_examine(&files->appends);
}

static bool has_redone_work(const struct attempt_files *files, const struct tree *now,
                            struct strlist *abandoned)
{
    bool redone = false;
    for (size_t i = 0; i < files->restored.len; i++) {
        const struct tree_entry *entry = &files->restored.entries[i];
        AUTO_FREE char *folder = find_run_folder(entry->path);
        redone = redone || folder || !checkpoint_completeness_is_log(entry);
        if (folder && !strlist_has(abandoned, folder) && !has_changes_in(files, now, folder))
            strlist_add(abandoned, folder);
    }
    return redone;
}

static bool has_new_run_folder(const struct attempt_files *files, const struct tree *now,
                               const struct strlist *abandoned)
{
    for (size_t i = 0; i < now->len; i++) {
        AUTO_FREE char *folder = find_run_folder(now->entries[i].path);
        if (folder && now->entries[i].kind == TREE_FILE &&
            !tree_find(&files->restored, now->entries[i].path) && !strlist_has(abandoned, folder))
            return true;
    }
    return false;
}

/* The folder is moved rather than deleted, because the script may have resumed from a place that
 * is not watched. Only the coordinator, which knows the reported epochs, deletes anything. */
static void set_aside(const struct attempt_files *files, const char *folder)
{
    const char *own = commit_files_path_in_part(folder);
    AUTO_FREE char *from = commit_files_locate(&files->checkpoint.source, folder);
    AUTO_FREE char *to =
        xasprintf("%.*s" OUTPUT_SET_ASIDE "/%s", (int)(strlen(from) - strlen(own)), from, own);
    AUTO_FREE char *parent = xstrndup(to, (size_t)(strrchr(to, '/') - to));
    struct error ignored;
    if (fs_make_dirs(parent, 0777, &ignored) == 0)
        rename(from, to);
}

bool checkpoint_restore_set_aside_if_ignored(struct attempt_files *files)
{
    AUTO(tree_free) struct tree now = { 0 };
    AUTO(strlist_free) struct strlist abandoned = { 0 };
    if (files->restored.len == 0 || !has_ignored_restored(files, &now) ||
        !has_redone_work(files, &now, &abandoned) ||
        (abandoned.len > 0 && !has_new_run_folder(files, &now, &abandoned)))
        return false;
    for (size_t i = 0; i < abandoned.len; i++)
        set_aside(files, abandoned.items[i]);
    return true;
}
