#include "agent/checkpoint/checkpoint_restore.h"

#include <stdio.h>
#include <string.h>

#include "base/fs.h"
#include "base/glob.h"
#include "base/text.h"

/* The two may be on different file systems. */
static int move_entries(const char *from, const char *to, struct error *err)
{
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(from, (struct tree_filter){ 0 }, &tree, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    return artifact_client_overlay(from, to, &tree, err) < 0 ? -1 : fs_remove(from, err);
}

int checkpoint_restore_unpack(const struct artifact_client *files, struct error *err)
{
    AUTO_FREE char *output = xasprintf("%s/" COMMIT_OUTPUT_PART, files->workspace.checkpoint);
    AUTO_FREE char *working = xasprintf("%s/" COMMIT_WORKING_PART, files->workspace.checkpoint);
    if (move_entries(output, files->workspace.output, err) < 0 ||
        (files->view ? move_entries(working, files->view->path, err) : fs_remove(working, err)) < 0)
        return error_wrap(err, "could not restore the checkpoint");
    return 0;
}

/* Data that the task downloaded is read whether or not it resumes. */
static bool may_hold_progress(const struct tree_entry *entry)
{
    static const char *const data[] = { "**/data/*/**", "**/dataset*/*/**", "**/*cache*/*/**" };
    for (size_t i = 0; i < ARRAY_LEN(data); i++)
        if (glob_match(data[i], entry->path))
            return false;
    return entry->kind == TREE_FILE;
}

static void watch_for_appends(struct artifact_client *files, const struct tree_entry *entry,
                              const char *path)
{
    const char *own = checkpoint_detect_own_path(entry->path);
    bool is_submitted =
        text_after(entry->path, COMMIT_WORKING_PART) && tree_find(&files->view->baseline, own);
    AUTO_FREE char *original = is_submitted ? xasprintf("%s/%s", files->view->source, own) : NULL;
    if (!copy_plan_is_source(own))
        append_watch_watch(&files->appends, path, original);
}

void checkpoint_restore_watch(struct artifact_client *files)
{
    const struct tree *committed = &files->checkpoint.committed;
    size_t count = 0;
    for (size_t i = 0; i < committed->len; i++)
        count += may_hold_progress(&committed->entries[i]);
    if (checkpoint_detect_hold_a_checkpoint(committed) || count > READ_WATCH_MAX_FILES)
        return;
    for (size_t i = 0; i < committed->len; i++) {
        const struct tree_entry *entry = &committed->entries[i];
        if (!may_hold_progress(entry))
            continue;
        AUTO_FREE char *path = checkpoint_detect_locate(&files->checkpoint.source, entry->path);
        watch_for_appends(files, entry, path);
        if (artifact_client_is_followed(files, path))
            continue;
        size_t watch = read_watch_watch(files->reads, path);
        if (files->restored.len == 0)
            files->first_restored_watch = watch;
        tree_add(&files->restored, "", entry);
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

static bool has_news_in(const struct artifact_client *files, const struct tree *now,
                        const char *folder)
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

/* Lists the files into `now`. One that lies untouched, and is neither a log nor in a folder of one
 * start, may have been found by its name, and so skipped. */
static bool has_ignored_restored(struct artifact_client *files, struct tree *now)
{
    struct error unreadable;
    read_watch_update(files->reads);
    for (size_t i = 0; i < files->restored.len; i++) {
        enum first_use use = read_watch_first_use(files->reads, files->first_restored_watch + i);
        if (use == USE_READ || use == USE_UNKNOWN)
            return false;
    }
    if (checkpoint_detect_list(&files->checkpoint.source, now, &unreadable) < 0)
        return false;
    for (size_t i = 0; i < files->restored.len; i++) {
        const struct tree_entry *entry = &files->restored.entries[i];
        AUTO_FREE char *folder = find_start_folder(entry->path);
        if (!folder && !checkpoint_detect_is_log(entry) && tree_has_same(now, entry))
            return false;
    }
    return true;
}

struct append_watch_finding checkpoint_restore_find_appends(struct artifact_client *files)
{
    AUTO(tree_free) struct tree now = { 0 };
    if (files->appends.len == 0 || !has_ignored_restored(files, &now))
        return (struct append_watch_finding){ .appended = APPENDED_NONE };
    return append_watch_examine(&files->appends);
}

static bool has_made_its_own(const struct artifact_client *files, const struct tree *now,
                             struct strlist *abandoned)
{
    bool redone = false;
    for (size_t i = 0; i < files->restored.len; i++) {
        const struct tree_entry *entry = &files->restored.entries[i];
        AUTO_FREE char *folder = find_start_folder(entry->path);
        redone = redone || folder || !checkpoint_detect_is_log(entry);
        if (folder && !strlist_has(abandoned, folder) && !has_news_in(files, now, folder))
            strlist_add(abandoned, folder);
    }
    return redone;
}

static bool has_new_start_folder(const struct artifact_client *files, const struct tree *now,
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
static void set_aside(const struct artifact_client *files, const char *folder)
{
    const char *own = checkpoint_detect_own_path(folder);
    AUTO_FREE char *from = checkpoint_detect_locate(&files->checkpoint.source, folder);
    AUTO_FREE char *to =
        xasprintf("%.*s" OUTPUT_SET_ASIDE "/%s", (int)(strlen(from) - strlen(own)), from, own);
    AUTO_FREE char *parent = xstrndup(to, (size_t)(strrchr(to, '/') - to));
    struct error stays;
    if (fs_make_dirs(parent, 0777, &stays) == 0)
        rename(from, to);
}

bool checkpoint_restore_set_aside_if_ignored(struct artifact_client *files)
{
    AUTO(tree_free) struct tree now = { 0 };
    AUTO(strlist_free) struct strlist abandoned = { 0 };
    if (files->restored.len == 0 || !has_ignored_restored(files, &now) ||
        !has_made_its_own(files, &now, &abandoned) ||
        (abandoned.len > 0 && !has_new_start_folder(files, &now, &abandoned)))
        return false;
    for (size_t i = 0; i < abandoned.len; i++)
        set_aside(files, abandoned.items[i]);
    return true;
}
