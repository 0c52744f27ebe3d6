#include "agent/isolation/private_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/path_glob_match.h"
#include "base/text.h"

/* At least the limit for a submission, so that only files added by `install` and `prepare` are
 * linked here. */
#define MAX_COPIED_BYTES (256 * MIB)

#define MAX_OLD_MODEL_BYTES GIB

/* Bytecode is kept from one attempt to the next, so that each need not compile it again. */
static enum tree_choice skip_bytecode(void *context, const struct tree_entry *entry)
{
    (void)context;
    return entry->kind == TREE_FOLDER && text_equal(basename(entry->path), "__pycache__")
               ? TREE_SKIP
               : TREE_KEEP;
}

static const struct tree_filter WITHOUT_BYTECODE = { .choose = skip_bytecode };

static bool is_original(const struct private_dir *dir, const struct tree_entry *entry)
{
    return tree_has_same(&dir->baseline, entry) &&
           tree_find(&dir->baseline, entry->path)->mode == entry->mode;
}

static bool is_in_git_repository(const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *marker = xasprintf("%.*s/.git", (int)(slash - path), path);
        if (access(marker, F_OK) == 0)
            return true;
    }
    return false;
}

/* Without this, the user's `git add -A` would add the copy. */
static int hide_from_git(const struct private_dir *dir, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/.gitignore", dir->path);
    return fs_replace(path, "*\n", strlen("*\n"), err);
}

int private_dir_take_baseline(struct private_dir *dir, struct error *err)
{
    tree_free(&dir->baseline);
    return tree_scan(dir->path, WITHOUT_BYTECODE, &dir->baseline, err);
}

/* Copies whatever is missing, and records the result as the baseline. */
static int copy_missing(struct private_dir *dir, struct error *err)
{
    if (fs_make_dirs(dir->path, 0700, err) < 0)
        return -1;
    for (size_t i = 0; i < dir->plan.tree.len; i++) {
        const struct tree_entry *entry = &dir->plan.tree.entries[i];
        AUTO_FREE char *path = xasprintf("%s/%s", dir->path, entry->path);
        struct stat info;
        if (lstat(path, &info) < 0 && tree_copy(dir->source, dir->path, entry, err) < 0)
            return -1;
    }
    if (is_in_git_repository(dir->path) && hide_from_git(dir, err) < 0)
        return -1;
    return private_dir_take_baseline(dir, err);
}

static bool looks_like_a_saved_model(const char *path)
{
    static const char *const models[] = { "*.pt",    "*.pth", "*.pth.tar", "*.ckpt", "*.h5",
                                          "*.keras", "best*", "last*",     "model.*" };
    static const char *const data[] = { "*data*", "train*", "val*", "test*" };
    return glob_match_name(models, ARRAY_LEN(models), path) &&
           !glob_match_name(data, ARRAY_LEN(data), path) && !glob_match("**/data*/*/**", path);
}

/* Copies linked files that look like saved models. A trial is likely to save over the model of
 * an earlier manual run, and through a link it would overwrite the user's file. The smallest
 * files are last in `linked`. */
static void copy_old_models(struct private_dir *dir, const struct strlist *linked)
{
    int64_t left = MAX_OLD_MODEL_BYTES;
    for (size_t i = linked->len; i-- > 0;) {
        struct tree_entry *entry = (struct tree_entry *)tree_find(
            &dir->plan.tree, private_copy_plan_path(linked->items[i]));
        struct stat info;
        if (!entry || !entry->target || !looks_like_a_saved_model(entry->path) ||
            stat(entry->target, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size > left)
            continue;
        left -= info.st_size;
        xstrset(&entry->target, NULL);
        tree_describe_file(&info, entry);
        entry->mode = info.st_mode & 0777;
    }
}

static int make_copy(struct private_dir *dir, const struct assignment *assignment,
                     struct error *err)
{
    private_copy_plan_free(&dir->plan);
    if (fs_remove(dir->path, err) < 0 ||
        private_copy_plan_make(dir->source, WITHOUT_BYTECODE,
                               (struct copy_limits){ .max_bytes = MAX_COPIED_BYTES }, &dir->plan,
                               err) < 0)
        return -1;
    copy_old_models(dir, &assignment->linked);
    private_copy_plan_add_links(&dir->plan, assignment->folder, &assignment->linked);
    return copy_missing(dir, err);
}

int private_dir_open(struct private_dir *dir, const char *source,
                     const struct assignment *assignment, const char *path, struct error *err)
{
    if (!text_equal(dir->source, source) ||
        dir->prepared != inputs_folder(&assignment->inputs, INPUT_PREPARED_DIR).number) {
        private_dir_free(dir);
        dir->source = xstrdup(source);
        dir->prepared = inputs_folder(&assignment->inputs, INPUT_PREPARED_DIR).number;
    }
    dir->path = xstrdup(path);
    dir->is_for_prepare = assignment_is_prepare(assignment);
    if (dir_pool_reuse(&dir->pool, path) || make_copy(dir, assignment, err) == 0)
        return 0;
    fs_discard(path);
    xstrset(&dir->path, NULL);
    return error_wrap(err, "could not copy the code");
}

void private_dir_mark_on_volume(struct private_dir *dir)
{
    dir->is_on_volume = true;
    dir->fd = open(dir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void remove_from_volume(struct private_dir *dir)
{
    struct stat info;
    if (fstat(dir->fd, &info) == 0 && info.st_nlink > 0)
        fs_discard(dir->path);
    fd_close(&dir->fd);
    dir->is_on_volume = false;
}

/* A virtual environment that a trial created, as `uv run` does, is not an output. One that
 * `prepare` created is. */
static bool is_trial_virtualenv(const struct private_dir *dir, const struct tree *now,
                                const struct tree_entry *entry)
{
    if (entry->kind != TREE_FOLDER || dir->is_for_prepare || tree_find(&dir->baseline, entry->path))
        return false;
    AUTO_FREE char *marker = xasprintf("%s/pyvenv.cfg", entry->path);
    return tree_find(now, marker) != NULL;
}

static void add_changes(const struct private_dir *dir, const struct tree *now, struct tree *changes)
{
    /* Going backwards, a folder comes right after the first of its contents. */
    for (size_t i = now->len; i-- > 0;) {
        const struct tree_entry *entry = &now->entries[i];
        if (text_equal(entry->path, dir->config_file))
            continue;
        size_t inside = 0;
        while (inside < changes->len &&
               path_is_below(changes->entries[changes->len - 1 - inside].path, entry->path))
            inside++;
        if (is_trial_virtualenv(dir, now, entry))
            tree_truncate(changes, changes->len - inside);
        else if (inside > 0 || !tree_has_same(&dir->baseline, entry))
            tree_add(changes, "", entry);
    }
    tree_sort(changes);
}

int private_dir_list_changes(const struct private_dir *dir, struct tree *changes, struct error *err)
{
    AUTO(tree_free) struct tree now = { 0 };
    if (!dir->is_finalized && tree_scan(dir->path, WITHOUT_BYTECODE, &now, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;
    add_changes(dir, dir->is_finalized ? &dir->final_listing : &now, changes);
    return 0;
}

bool private_dir_has_rewritten(const struct private_dir *dir, const struct tree_entry *original)
{
    AUTO(tree_free) struct tree now = { 0 };
    struct error ignored;
    return tree_scan_one(dir->path, original->path, &now, &ignored) == 0 &&
           (now.entries->kind != original->kind || now.entries->size != original->size ||
            now.entries->modified_ns != original->modified_ns);
}

/* Deletes the bytecode of modules that are not in the baseline. Python would reuse it if the
 * next attempt wrote a module with the same name and size in the same second. */
static enum tree_choice drop_orphan_bytecode(void *context, const struct tree_entry *entry)
{
    const struct private_dir *dir = context;
    if (skip_bytecode(NULL, entry) == TREE_KEEP)
        return TREE_KEEP;
    AUTO_FREE char *folder = xasprintf("%s/%s", dir->path, entry->path);
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error ignored;
    if (fs_list(folder, &names, &ignored) < 0)
        return TREE_SKIP;
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        AUTO_FREE char *module =
            xasprintf("%.*s%.*s.py", (int)(basename(entry->path) - entry->path), entry->path,
                      (int)strcspn(name, "."), name);
        AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
        if (glob_match("*.pyc", name) && !tree_find(&dir->baseline, module))
            unlink(path);
    }
    return TREE_SKIP;
}

void private_dir_finalize(struct private_dir *dir)
{
    struct error unreadable; /* The next listing reports the error. */
    tree_free(&dir->final_listing);
    dir->is_finalized = tree_scan(dir->path, (struct tree_filter){ drop_orphan_bytecode, dir },
                                  &dir->final_listing, &unreadable) == 0;
    dir->is_untouched = dir->is_finalized && dir->final_listing.len == dir->baseline.len;
    for (size_t i = 0; i < dir->final_listing.len && dir->is_untouched; i++)
        dir->is_untouched = is_original(dir, &dir->final_listing.entries[i]);
}

static int undo_changes(struct private_dir *dir, struct error *err)
{
    size_t originals = 0;
    const struct tree_entry *removed = NULL;
    for (size_t i = 0; i < dir->final_listing.len; i++) {
        const struct tree_entry *entry = &dir->final_listing.entries[i];
        if (!is_original(dir, entry) && tree_find(&dir->baseline, entry->path) &&
            glob_match("**/*.py", entry->path))
            return error_set(err, ERR_CONFLICT, "the bytecode of %s is outdated", entry->path);
        if (removed && path_is_below(entry->path, removed->path))
            continue;
        if (is_original(dir, entry)) {
            originals++;
            continue;
        }
        AUTO_FREE char *path = xasprintf("%s/%s", dir->path, entry->path);
        if (fs_remove(path, err) < 0)
            return -1;
        removed = entry;
    }
    return originals == dir->baseline.len ? 0 : copy_missing(dir, err);
}

void private_dir_close(struct private_dir *dir)
{
    struct error ignored;
    if (!dir->path)
        return;
    if (!dir->is_finalized && !dir->is_on_volume)
        private_dir_finalize(dir);
    if (dir->is_on_volume)
        remove_from_volume(dir);
    else if (dir->is_finalized && !dir->final_listing.is_partial &&
             (dir->is_untouched || undo_changes(dir, &ignored) == 0))
        dir->pool.path = STEAL(dir->path);
    else
        fs_discard(dir->path);
    xstrset(&dir->path, NULL);
    xstrset(&dir->config_file, NULL);
    tree_free(&dir->final_listing);
    dir->is_finalized = dir->is_untouched = false;
}

void private_dir_free(struct private_dir *dir)
{
    if (dir->pool.path)
        fs_discard(dir->pool.path);
    free(dir->source);
    free(dir->config_file);
    free(dir->pool.path);
    private_copy_plan_free(&dir->plan);
    tree_free(&dir->baseline);
    *dir = (struct private_dir){ 0 };
}
