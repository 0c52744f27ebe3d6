#include "agent/isolation/pod_workdir_snapshot.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/container_env_memory.h"
#include "base/fs.h"
#include "base/path_glob_match.h"
#include "base/text.h"

#define MAX_LIST_BYTES (256 * MIB)
#define MAX_NAMED 8

bool pod_snapshot_adopt(struct pod_snapshot *snapshot, struct attempt_files *files)
{
    if (!files->assignment->isolate || files->assignment->snapshot)
        return false;
    AUTO_FREE char *given = attempt_files_code_folder(files);
    snapshot->folder = realpath(given, NULL);
    snapshot->assignment = *files->assignment;
    files->assignment = &snapshot->assignment;

    /* Without isolation, the runner reports a folder that it cannot enter. And `prepare` works
     * in place on a volume, so that its files reach every task, however large they are. */
    if (!snapshot->folder || access(snapshot->folder, X_OK) < 0 ||
        (assignment_is_prepare(&snapshot->assignment) && access(snapshot->folder, W_OK) == 0 &&
         !container_is_same_mount(snapshot->folder, "/")))
        snapshot->assignment.isolate = false;
    else
        snapshot->assignment.folder = snapshot->folder;
    return snapshot->assignment.isolate;
}

static char *list_path(const struct attempt_files *files)
{
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    return xasprintf("%s.linked", snapshot);
}

bool pod_snapshot_is_missing(const struct attempt_files *files)
{
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    return access(snapshot, F_OK) < 0;
}

static bool is_system_folder(const char *path)
{
    static const char *const names[] = {
        "bin", "boot", "dev",  "drover", "etc",  "home", "lib", "lib32", "lib64", "media", "mnt",
        "opt", "proc", "root", "run",    "sbin", "srv",  "sys", "tmp",   "usr",   "var"
    };
    return !strchr(path, '/') && glob_match_name(names, ARRAY_LEN(names), path);
}

/* `context` is the scanned folder's path, which is "" for the root. */
static enum tree_choice choose(void *context, const struct tree_entry *entry)
{
    const char *root = context;
    const char *name = basename(entry->path);
    if (text_after(name, AGENT_PATHS_PRIVATE_DIR_PREFIX) || text_equal(name, "__pycache__"))
        return TREE_SKIP;
    if (entry->kind != TREE_FOLDER)
        return TREE_KEEP;
    AUTO_FREE char *path = xasprintf("%s/%s", root, entry->path);
    AUTO_FREE char *parent = xstrndup(path, strlen(path) - strlen(name));
    bool is_system = !*root && is_system_folder(entry->path);
    return is_system || !container_is_same_mount(path, parent) ? TREE_AS_LINK : TREE_KEEP;
}

static void warn_of_linked_folders(const struct attempt_files *files, const struct strlist *folders)
{
    AUTO(buf_free) struct buf names = { 0 };
    for (size_t i = 0; i < MIN(folders->len, MAX_NAMED); i++) {
        buf_adds(&names, i > 0 ? ", " : "");
        text_add_printable(&names, folders->items[i], strlen(folders->items[i]));
    }
    if (folders->len > 0)
        dprintf(files->stderr_fd,
                "drover: each task's folder only links to these, so what tasks write there is "
                "shared and not kept: %s%s\n",
                names.data, folders->len > MAX_NAMED ? " and more" : "");
}

static int copy_folder(const struct attempt_files *files, const char *temporary, struct error *err)
{
    const char *folder = files->assignment->folder;
    const char *root = text_equal(folder, "/") ? "" : folder;
    AUTO(private_copy_plan_free) struct private_copy_plan plan = { 0 };
    if (private_copy_plan_make(root, (struct tree_filter){ choose, (void *)root },
                               (struct copy_limits){ PRIVATE_COPY_PLAN_COPIED_BYTES, true }, &plan,
                               err) < 0 ||
        fs_remove(temporary, err) < 0 || fs_make_dirs(temporary, 0700, err) < 0)
        return -1;
    for (size_t i = 0; i < plan.tree.len; i++) {
        if (tree_copy(root, temporary, &plan.tree.entries[i], err) == 0)
            continue;
        /* On a volume, another process may have deleted the file since the scan. */
        AUTO_FREE char *empty = xasprintf("%s/%s", temporary, plan.tree.entries[i].path);
        if (err->kind != ERR_NOT_FOUND || fs_remove(empty, err) < 0)
            return -1;
    }
    warn_of_linked_folders(files, &plan.folders);

    AUTO_FREE char *path = list_path(files);
    AUTO(buf_free) struct buf list = { 0 };
    codec_texts(&(struct codec){ .out = &list }, &plan.files);
    return fs_replace(path, list.data, list.len, err);
}

int pod_snapshot_take(const struct attempt_files *files, struct error *err)
{
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    AUTO_FREE char *temporary = xasprintf("%s.part", snapshot);
    AUTO_FD int lock = -1;
    if (attempt_files_lock(snapshot, &lock, err) < 0)
        return -1;
    if (!pod_snapshot_is_missing(files))
        return 0;
    if (copy_folder(files, temporary, err) < 0)
        return error_wrap(err, "could not copy `workdir` (with isolate: false, tasks work in it)");
    return rename(temporary, snapshot) < 0 ? error_errno(err, errno, "create %s", snapshot) : 0;
}

int pod_snapshot_read_linked(struct pod_snapshot *snapshot, const struct attempt_files *files,
                             struct error *err)
{
    AUTO_FREE char *path = list_path(files);
    AUTO(buf_free) struct buf list = { 0 };
    if (fs_read(path, MAX_LIST_BYTES, &list, err) < 0)
        return -1;
    codec_texts(&(struct codec){ .in = { list.data, list.len } }, &snapshot->linked);
    snapshot->assignment.linked = snapshot->linked;
    return 0;
}

void pod_snapshot_free(struct pod_snapshot *snapshot)
{
    free(snapshot->folder);
    strlist_free(&snapshot->linked);
}
