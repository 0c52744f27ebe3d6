#include "agent/isolation/private_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/glob.h"
#include "base/text.h"

/* No less than is ever submitted, so that only what `install` and `prepare` add is linked here. */
#define MAX_COPIED_BYTES (256 * MIB)

#define MAX_OLD_MODEL_BYTES GIB

/* Bytecode stays from one attempt to the next, which spares each of them the compiling. */
static enum tree_choice skip_bytecode(void *context, const struct tree_entry *entry)
{
    (void)context;
    return entry->kind == TREE_FOLDER && text_equal(basename(entry->path), "__pycache__")
               ? TREE_SKIP
               : TREE_KEEP;
}

static const struct tree_filter WITHOUT_BYTECODE = { .choose = skip_bytecode };

static bool is_original(const struct private_dir *view, const struct tree_entry *entry)
{
    return tree_has_same(&view->baseline, entry) &&
           tree_find(&view->baseline, entry->path)->mode == entry->mode;
}

static bool lies_in_a_repository(const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *marker = xasprintf("%.*s/.git", (int)(slash - path), path);
        if (access(marker, F_OK) == 0)
            return true;
    }
    return false;
}

/* Otherwise the user's `git add -A` would take the copy. */
static int hide_from_git(const struct private_dir *view, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/.gitignore", view->path);
    return fs_replace(path, "*\n", strlen("*\n"), err);
}

/* Copies in what is missing, and takes the result as the baseline. */
static int fill(struct private_dir *view, struct error *err)
{
    if (fs_make_dirs(view->path, 0700, err) < 0)
        return -1;
    for (size_t i = 0; i < view->plan.tree.len; i++) {
        const struct tree_entry *entry = &view->plan.tree.entries[i];
        AUTO_FREE char *path = xasprintf("%s/%s", view->path, entry->path);
        struct stat info;
        if (lstat(path, &info) < 0 && tree_copy(view->source, view->path, entry, err) < 0)
            return -1;
    }
    if (lies_in_a_repository(view->path) && hide_from_git(view, err) < 0)
        return -1;
    tree_free(&view->baseline);
    return tree_scan(view->path, WITHOUT_BYTECODE, &view->baseline, err);
}

static bool take_spare(struct private_dir *view, struct error *err)
{
    AUTO_FREE char *spare = STEAL(view->spare.path);
    if (!spare)
        return false;
    /* An attempt that was lost with its worker may have left its copy behind. */
    if (rename(spare, view->path) == 0 ||
        (fs_remove(view->path, err) == 0 && rename(spare, view->path) == 0))
        return true;
    fs_discard(spare);
    return false;
}

static bool looks_like_a_saved_model(const char *path)
{
    static const char *const models[] = { "*.pt",    "*.pth", "*.pth.tar", "*.ckpt", "*.h5",
                                          "*.keras", "best*", "last*",     "model.*" };
    static const char *const data[] = { "*data*", "train*", "val*", "test*" };
    return glob_match_name(models, ARRAY_LEN(models), path) &&
           !glob_match_name(data, ARRAY_LEN(data), path) && !glob_match("**/data*/*/**", path);
}

/* A trial is likely to save over the model of a run by hand, and through a link that would be the
 * user's own. The snapshot's link leads to the contents. The smallest are last in `linked`. */
static void copy_old_models(struct private_dir *view, const struct strlist *linked)
{
    int64_t left = MAX_OLD_MODEL_BYTES;
    for (size_t i = linked->len; i-- > 0;) {
        struct tree_entry *entry =
            (struct tree_entry *)tree_find(&view->plan.tree, copy_plan_path(linked->items[i]));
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

static int make_copy(struct private_dir *view, const struct assignment *assignment,
                     struct error *err)
{
    copy_plan_free(&view->plan);
    if (fs_remove(view->path, err) < 0 ||
        copy_plan_make(view->source, WITHOUT_BYTECODE,
                       (struct copy_limits){ .max_bytes = MAX_COPIED_BYTES }, &view->plan, err) < 0)
        return -1;
    copy_old_models(view, &assignment->linked);
    copy_plan_add_links(&view->plan, assignment->folder, &assignment->linked);
    return fill(view, err);
}

int private_dir_open(struct private_dir *view, const char *source,
                     const struct assignment *assignment, const char *path, struct error *err)
{
    if (!text_equal(view->source, source) || view->prepared != assignment->prepared) {
        private_dir_free(view);
        view->source = xstrdup(source);
        view->prepared = assignment->prepared;
    }
    view->path = xstrdup(path);
    view->is_for_prepare = assignment->id.task == PREPARE_TASK;
    if (take_spare(view, err) || make_copy(view, assignment, err) == 0)
        return 0;
    fs_discard(path);
    xstrset(&view->path, NULL);
    return error_wrap(err, "could not copy the code");
}

void private_dir_mark_on_volume(struct private_dir *view)
{
    view->is_on_volume = true;
    view->fd = open(view->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static void remove_from_volume(struct private_dir *view)
{
    struct stat info;
    if (fstat(view->fd, &info) == 0 && info.st_nlink > 0)
        fs_discard(view->path);
    fd_close(&view->fd);
    view->is_on_volume = false;
}

static bool lies_in(const struct tree_entry *entry, const struct tree_entry *folder)
{
    const char *rest = text_after(entry->path, folder->path);
    return rest && *rest == '/';
}

/* A trial's own environment, as `uv run` makes one, is no result. That of `prepare` is. */
static bool is_unkept(const struct private_dir *view, const struct tree *now,
                      const struct tree_entry *entry)
{
    if (entry->kind != TREE_FOLDER || view->is_for_prepare ||
        tree_find(&view->baseline, entry->path))
        return false;
    AUTO_FREE char *marker = xasprintf("%s/pyvenv.cfg", entry->path);
    return tree_find(now, marker) != NULL;
}

static void add_changes(const struct private_dir *view, const struct tree *now,
                        struct tree *changes)
{
    /* Going backwards, a folder comes right after the first of its contents. */
    for (size_t i = now->len; i-- > 0;) {
        const struct tree_entry *entry = &now->entries[i];
        if (text_equal(entry->path, view->config_file))
            continue;
        size_t inside = 0;
        while (inside < changes->len &&
               lies_in(&changes->entries[changes->len - 1 - inside], entry))
            inside++;
        if (is_unkept(view, now, entry))
            tree_truncate(changes, changes->len - inside);
        else if (inside > 0 || !tree_has_same(&view->baseline, entry))
            tree_add(changes, "", entry);
    }
    tree_sort(changes);
}

int private_dir_list_changes(const struct private_dir *view, struct tree *changes,
                             struct error *err)
{
    AUTO(tree_free) struct tree now = { 0 };
    if (!view->is_settled && tree_scan(view->path, WITHOUT_BYTECODE, &now, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;
    add_changes(view, view->is_settled ? &view->last : &now, changes);
    return 0;
}

bool private_dir_has_rewritten(const struct private_dir *view, const struct tree_entry *original)
{
    AUTO(tree_free) struct tree now = { 0 };
    struct error gone;
    return tree_scan_one(view->path, original->path, &now, &gone) == 0 &&
           (now.entries->kind != original->kind || now.entries->size != original->size ||
            now.entries->modified_ns != original->modified_ns);
}

/* Python would take it for that of the next attempt's module of the same name, size and second. */
static enum tree_choice drop_orphan_bytecode(void *context, const struct tree_entry *entry)
{
    const struct private_dir *view = context;
    if (skip_bytecode(NULL, entry) == TREE_KEEP)
        return TREE_KEEP;
    AUTO_FREE char *folder = xasprintf("%s/%s", view->path, entry->path);
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error gone;
    if (fs_list(folder, &names, &gone) < 0)
        return TREE_SKIP;
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        AUTO_FREE char *module =
            xasprintf("%.*s%.*s.py", (int)(basename(entry->path) - entry->path), entry->path,
                      (int)strcspn(name, "."), name);
        AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
        if (glob_match("*.pyc", name) && !tree_find(&view->baseline, module))
            unlink(path);
    }
    return TREE_SKIP;
}

void private_dir_settle(struct private_dir *view)
{
    struct error unreadable; /* The next listing reports it. */
    tree_free(&view->last);
    view->is_settled = tree_scan(view->path, (struct tree_filter){ drop_orphan_bytecode, view },
                                 &view->last, &unreadable) == 0;
    view->is_untouched = view->is_settled && view->last.len == view->baseline.len;
    for (size_t i = 0; i < view->last.len && view->is_untouched; i++)
        view->is_untouched = is_original(view, &view->last.entries[i]);
}

static int undo_changes(struct private_dir *view, struct error *err)
{
    size_t originals = 0;
    const struct tree_entry *removed = NULL;
    for (size_t i = 0; i < view->last.len; i++) {
        const struct tree_entry *entry = &view->last.entries[i];
        if (!is_original(view, entry) && tree_find(&view->baseline, entry->path) &&
            glob_match("**/*.py", entry->path))
            return error_set(err, ERR_CONFLICT, "the bytecode of %s is outdated", entry->path);
        if (removed && lies_in(entry, removed))
            continue;
        if (is_original(view, entry)) {
            originals++;
            continue;
        }
        AUTO_FREE char *path = xasprintf("%s/%s", view->path, entry->path);
        if (fs_remove(path, err) < 0)
            return -1;
        removed = entry;
    }
    return originals == view->baseline.len ? 0 : fill(view, err);
}

void private_dir_close(struct private_dir *view)
{
    struct error beyond_repair;
    if (!view->path)
        return;
    if (!view->is_settled && !view->is_on_volume)
        private_dir_settle(view);
    if (view->is_on_volume)
        remove_from_volume(view);
    else if (view->is_settled && !view->last.is_partial &&
             (view->is_untouched || undo_changes(view, &beyond_repair) == 0))
        view->spare.path = STEAL(view->path);
    else
        fs_discard(view->path);
    xstrset(&view->path, NULL);
    xstrset(&view->config_file, NULL);
    tree_free(&view->last);
    view->is_settled = view->is_untouched = false;
}

void private_dir_free(struct private_dir *view)
{
    if (view->spare.path)
        fs_discard(view->spare.path);
    free(view->source);
    free(view->config_file);
    free(view->spare.path);
    copy_plan_free(&view->plan);
    tree_free(&view->baseline);
    *view = (struct private_dir){ 0 };
}
