#include "agent/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/hold.h"
#include "agent/saves.h"
#include "base/fs.h"
#include "base/glob.h"
#include "base/socket.h"
#include "base/text.h"
#include "wire/transfer.h"

#define RETRY_MS 200

struct move {
    const struct files *files;
    struct transfer request;
    const char *root;
    const struct tree *tree; /* what to upload */
    const struct hold *hold; /* or this, from under a running task */
};

static int check_whole(const struct checkpoint *checkpoint, struct error *err)
{
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, FILES_WHOLE_SIGNAL))
        return 0;
    AUTO(tree_free) struct tree after = { 0 };
    if (checkpoint_list(checkpoint, &after, err) < 0)
        return -1;
    if (!saves_match(&checkpoint->copied, &after))
        return error_set(err, ERR_CONFLICT, "it changed while it was being copied");
    return 0;
}

static int upload(struct channel *channel, const struct move *move, bool has_base,
                  struct error *err)
{
    const struct checkpoint *checkpoint = &move->files->checkpoint;
    const struct tree *base = has_base ? &checkpoint->committed : NULL;
    if (move->hold) {
        if (hold_send(move->hold, channel, base, err) < 0 || check_whole(checkpoint, err) < 0)
            return -1;
    } else if (transfer_send(channel, move->root, move->tree, base, err) < 0) {
        return -1;
    }
    return transfer_commit(channel, err);
}

static int try_move(const struct move *move, struct error *err)
{
    AUTO(channel_close) struct channel channel = CHANNEL_CLOSED;
    struct transfer request = move->request;
    request.token = move->files->config->token;
    request.worker = move->files->config->worker;
    request.attempt = move->files->assignment->id.number;
    if (socket_connect(move->files->config->address, &channel.fd, err) < 0) {
        err->kind = ERR_TRANSIENT;
        return -1;
    }
    if (transfer_open(&channel, &request, err) < 0)
        return -1;
    if (request.upload)
        return upload(&channel, move, request.base != 0, err);
    return transfer_receive(&channel, &(struct transfer_target){ .root = move->root }, err);
}

static int run_move(const struct move *move, struct error *err)
{
    while (try_move(move, err) < 0) {
        if (err->kind != ERR_TRANSIENT)
            return -1;
        clock_sleep_ms(RETRY_MS);
    }
    return 0;
}

static int download(const struct files *files, struct folder_id folder, const char *root,
                    struct error *err)
{
    return run_move(&(struct move){ files, { .folder = folder }, .root = root }, err);
}

int files_lock(const char *path, int *fd, struct error *err)
{
    AUTO_FREE char *lock_path = xasprintf("%s.lock", path);
    AUTO_FD int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return error_errno(err, errno, "lock %s", lock_path);
    *fd = fd_steal(&lock);
    return 0;
}

/* Fetches a folder that tasks share, once for all who use this work folder. */
static int download_once(const struct files *files, struct folder_id folder, const char *root,
                         struct error *err)
{
    AUTO_FD int lock = -1;
    if (files_lock(root, &lock, err) < 0)
        return -1;
    if (access(root, F_OK) == 0)
        return 0;
    AUTO_FREE char *draft = xasprintf("%s.part", root);
    if (fs_remove(draft, err) < 0 || download(files, folder, draft, err) < 0)
        return -1;
    return rename(draft, root) < 0 ? error_errno(err, errno, "create %s", root) : 0;
}

char *files_snapshot_path(const struct files *files)
{
    return xasprintf("%s/" FILES_SNAPSHOT_PREFIX "%" PRId64, files->config->work_dir,
                     files->assignment->snapshot);
}

char *files_code_folder(const struct files *files)
{
    const char *folder = files->assignment->folder;
    if (files->assignment->snapshot)
        return files_snapshot_path(files);
    if (text_equal(folder, "."))
        return xstrdup(files->config->start_dir);
    const char *base = text_equal(files->config->start_dir, "/") ? "" : files->config->start_dir;
    return *folder == '/' ? xstrdup(folder) : xasprintf("%s/%s", base, folder);
}

char *files_working_folder(const struct files *files)
{
    if (files->assignment->isolate)
        return xstrdup(files->workspace.code);
    return files_code_folder(files);
}

int files_fetch_snapshot(const struct files *files, struct error *err)
{
    AUTO_FREE char *snapshot = files_snapshot_path(files);
    struct folder_id folder = { FOLDER_SNAPSHOT, .number = files->assignment->snapshot };
    if (download_once(files, folder, snapshot, err) < 0)
        return error_wrap(err, "could not fetch the code");
    return 0;
}

static int copy_code(const struct files *files, struct error *err)
{
    AUTO_FREE char *snapshot = files_snapshot_path(files);
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(snapshot, (struct tree_filter){ 0 }, &tree, err) < 0 ||
        fs_remove(files->workspace.code, err) < 0 ||
        fs_make_dirs(files->workspace.code, 0777, err) < 0)
        return -1;
    for (size_t i = 0; i < tree.len; i++)
        if (tree_copy(snapshot, files->workspace.code, &tree.entries[i], err) < 0)
            return -1;
    return 0;
}

static bool lacks_prepared(const struct files *files)
{
    return files->assignment->prepared && access(files->workspace.prepared, F_OK) < 0;
}

static bool lacks_snapshot(const struct files *files)
{
    AUTO_FREE char *snapshot = files_snapshot_path(files);
    return files->assignment->snapshot && access(snapshot, F_OK) < 0;
}

bool files_need_fetching(const struct files *files)
{
    return files->assignment->checkpoint || files->assignment->isolate || lacks_snapshot(files) ||
           lacks_prepared(files);
}

int files_fetch(const struct files *files, struct error *err)
{
    const struct assignment *assignment = files->assignment;
    struct folder_id checkpoint = { FOLDER_CHECKPOINT,
                                    assignment->chained ? assignment->chain_task
                                                        : assignment->id.task,
                                    assignment->checkpoint };
    struct folder_id prepared = { FOLDER_OUTPUT, PREPARE_TASK, assignment->prepared };
    if (assignment->checkpoint && download(files, checkpoint, files->workspace.checkpoint, err) < 0)
        return error_wrap(err, "could not restore the checkpoint");
    if (lacks_prepared(files) && download_once(files, prepared, files->workspace.prepared, err) < 0)
        return error_wrap(err, "could not fetch what prepare put out");
    if (lacks_snapshot(files) && files_fetch_snapshot(files, err) < 0)
        return -1;
    if (assignment->isolate && copy_code(files, err) < 0)
        return error_wrap(err, "could not copy the code");
    return 0;
}

static int commit(const struct files *files, const struct hold *hold, struct error *err)
{
    struct transfer request = {
        .upload = true,
        .folder = { FOLDER_CHECKPOINT, files->assignment->id.task, files->next_checkpoint_id },
        .base = files->assignment->chained ? 0 : files->checkpoint.committed_id,
    };
    struct move move = { files, request, files->checkpoint.folder, &files->checkpoint.seen, hold };
    return run_move(&move, err);
}

int files_commit_copy(const struct files *files, struct error *err)
{
    const struct checkpoint *checkpoint = &files->checkpoint;
    AUTO(hold_free) struct hold hold = hold_new(checkpoint->folder, &checkpoint->copied);
    if (hold_take(&hold, checkpoint, files->config->work_dir, err) < 0 ||
        commit(files, &hold, err) < 0)
        return error_wrap(err, "could not commit the checkpoint");
    return 0;
}

int files_commit_checkpoint(const struct files *files, struct error *err)
{
    return commit(files, NULL, err) < 0 ? error_wrap(err, "could not commit the checkpoint") : 0;
}

void files_warn_of_unkept(struct files *files)
{
    if (!files->warned)
        dprintf(files->stderr_fd,
                "drover: this rank wrote to its checkpoint or output folder, but only rank 0's are "
                "kept; if ranks save different files, have them save to one of the `volumes`\n");
    files->warned = true;
}

/* A pattern that names a folder takes all that is in it. */
static bool is_output(const struct strlist *patterns, const char *path)
{
    for (size_t i = 0; i < patterns->len; i++) {
        AUTO_FREE char *inside = xasprintf("%s/**", patterns->items[i]);
        if (glob_match(patterns->items[i], path) || glob_match(inside, path))
            return true;
    }
    return false;
}

/* A copy keeps its size and time, though not its inode. */
static bool came_with_the_code(const struct tree *snapshot, const struct tree_entry *entry)
{
    const struct tree_entry *original = tree_find(snapshot, entry->path);
    return original && original->kind == entry->kind && original->size == entry->size &&
           original->modified_ns == entry->modified_ns;
}

int files_gather_outputs(const struct files *files, struct error *err)
{
    const struct workspace *workspace = &files->workspace;
    AUTO_FREE char *snapshot = files_snapshot_path(files);
    AUTO(tree_free) struct tree before = { 0 };
    AUTO(tree_free) struct tree after = { 0 };
    if (tree_scan(snapshot, (struct tree_filter){ 0 }, &before, err) < 0 ||
        tree_scan(workspace->code, (struct tree_filter){ 0 }, &after, err) < 0)
        return error_wrap(err, "could not gather the outputs");

    for (size_t i = 0; i < after.len; i++) {
        const struct tree_entry *entry = &after.entries[i];
        if (entry->kind == TREE_FOLDER || came_with_the_code(&before, entry) ||
            !is_output(&files->assignment->outputs, entry->path))
            continue;
        AUTO_FREE char *parent = xasprintf("%s/%s", workspace->output, entry->path);
        *strrchr(parent, '/') = '\0';
        if (fs_make_dirs(parent, 0777, err) < 0 ||
            tree_share(workspace->code, workspace->output, entry, err) < 0)
            return error_wrap(err, "could not gather the outputs");
    }
    return 0;
}

int files_deliver_output(const struct files *files, struct error *err)
{
    struct attempt_id id = files->assignment->id;
    struct transfer request = { .upload = true, .folder = { FOLDER_OUTPUT, id.task, id.number } };
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(files->workspace.output, (struct tree_filter){ 0 }, &tree, err) < 0)
        return error_wrap(err, "could not publish the output");
    tree_relate_links(&tree, files->workspace.output);
    tree_relate_links(&tree, files->workspace.code);
    struct move move = { files, request, files->workspace.output, .tree = &tree };
    return run_move(&move, err) < 0 ? error_wrap(err, "could not publish the output") : 0;
}

int files_deliver_items(const struct files *files, const char *folder, struct error *err)
{
    struct attempt_id id = files->assignment->id;
    struct transfer request = { .upload = true, .folder = { FOLDER_ITEMS, id.task, id.number } };
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(folder, (struct tree_filter){ 0 }, &tree, err) < 0 ||
        run_move(&(struct move){ files, request, folder, .tree = &tree }, err) < 0)
        return error_wrap(err, "could not deliver the list of items");
    return 0;
}
