#include "agent/runner/artifact_client.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "agent/checkpoint/checkpoint_pin.h"
#include "agent/runner/outputs.h"
#include "base/fs.h"
#include "base/text.h"
#include "wire/transfer.h"

#define RETRY_MS 200

struct move {
    const struct artifact_client *files;
    struct transfer request;
    const char *root;
    const struct tree *tree;           /* what to upload */
    const struct checkpoint_pin *hold; /* or this */
    const struct output_list *outputs; /* or this */
};

static int check_whole(const struct checkpoint *checkpoint, struct error *err)
{
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, ARTIFACT_CLIENT_WHOLE_SIGNAL))
        return 0;
    AUTO(tree_free) struct tree after = { 0 };
    if (checkpoint_detect_list(&checkpoint->source, &after, err) < 0)
        return -1;
    if (!checkpoint_detect_match(&checkpoint->copied, &after))
        return error_set(err, ERR_CONFLICT, "it changed while it was being copied");
    return 0;
}

static int upload(struct connection *connection, const struct move *move,
                  const struct transfer *granted, struct error *err)
{
    const struct checkpoint *checkpoint = &move->files->checkpoint;
    const struct tree *base = granted->base ? &checkpoint->committed : NULL;
    const struct artifact_client *to_cut = granted->appended == APPENDED_NONE ? NULL : move->files;
    int result = move->hold      ? checkpoint_pin_send(move->hold, connection, base, err)
                 : move->outputs ? outputs_send(move->outputs, base, to_cut, connection, err)
                                 : transfer_send(connection, move->root, move->tree, base, err);
    if (result < 0 || (move->hold && check_whole(checkpoint, err) < 0))
        return -1;
    return transfer_commit(connection, err);
}

static int try_move(const struct move *move, struct error *err)
{
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    struct transfer request = move->request;
    request.token = move->files->config->token;
    request.worker = move->files->config->worker;
    request.attempt = move->files->assignment->id.number;
    if (connection_connect(&connection, move->files->config->address, err) < 0) {
        err->kind = ERR_TRANSIENT;
        return -1;
    }
    if (transfer_open(&connection, &request, err) < 0)
        return -1;
    if (request.upload)
        return upload(&connection, move, &request, err);
    return transfer_receive(&connection, &(struct transfer_target){ .root = move->root }, err);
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

static int download(const struct artifact_client *files, struct folder_id folder, const char *root,
                    struct error *err)
{
    return run_move(&(struct move){ files, { .folder = folder }, .root = root }, err);
}

int artifact_client_lock(const char *path, int *fd, struct error *err)
{
    AUTO_FREE char *lock_path = xasprintf("%s.lock", path);
    AUTO_FD int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || flock(lock, LOCK_EX) < 0)
        return error_errno(err, errno, "lock %s", lock_path);
    *fd = fd_steal(&lock);
    return 0;
}

static int set_working_files_apart(const struct artifact_client *files, const char *prepared,
                                   struct error *err)
{
    AUTO_FREE char *part = xasprintf("%s/" COMMIT_WORKING_PART, prepared);
    const char *place = files->workspace.prepared_working;
    if (fs_remove(place, err) < 0)
        return -1;
    return rename(part, place) < 0 && errno != ENOENT ? error_errno(err, errno, "create %s", place)
                                                      : 0;
}

/* Fetches a folder that tasks share, once for all who use this work folder. */
static int download_once(const struct artifact_client *files, struct folder_id folder,
                         const char *root, struct error *err)
{
    AUTO_FD int lock = -1;
    if (artifact_client_lock(root, &lock, err) < 0)
        return -1;
    if (access(root, F_OK) == 0)
        return 0;
    AUTO_FREE char *draft = xasprintf("%s.part", root);
    if (fs_remove(draft, err) < 0 || download(files, folder, draft, err) < 0 ||
        (folder.kind == FOLDER_OUTPUT && set_working_files_apart(files, draft, err) < 0))
        return -1;
    return rename(draft, root) < 0 ? error_errno(err, errno, "create %s", root) : 0;
}

char *artifact_client_snapshot_path(const struct artifact_client *files)
{
    return xasprintf("%s/" ARTIFACT_CLIENT_SNAPSHOT_PREFIX "%" PRId64, files->config->work_dir,
                     files->assignment->snapshot);
}

char *artifact_client_code_folder(const struct artifact_client *files)
{
    const char *folder = files->assignment->folder;
    if (files->assignment->snapshot)
        return artifact_client_snapshot_path(files);
    if (text_equal(folder, "."))
        return xstrdup(files->config->start_dir);
    const char *base = text_equal(files->config->start_dir, "/") ? "" : files->config->start_dir;
    return *folder == '/' ? xstrdup(folder) : xasprintf("%s/%s", base, folder);
}

char *artifact_client_working_folder(const struct artifact_client *files)
{
    return files->view ? xstrdup(files->view->path) : artifact_client_code_folder(files);
}

int artifact_client_fetch_snapshot(const struct artifact_client *files, struct error *err)
{
    AUTO_FREE char *snapshot = artifact_client_snapshot_path(files);
    struct folder_id folder = { FOLDER_SNAPSHOT, .number = files->assignment->snapshot };
    if (download_once(files, folder, snapshot, err) < 0)
        return error_wrap(err, "could not fetch the code");
    return 0;
}

int artifact_client_overlay(const char *from, const char *to, const struct tree *tree,
                            struct error *err)
{
    for (size_t i = 0; i < tree->len; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        AUTO_FREE char *source = xasprintf("%s/%s", from, entry->path);
        AUTO_FREE char *place = xasprintf("%s/%s", to, entry->path);
        if ((entry->kind != TREE_FOLDER && fs_remove(place, err) < 0) ||
            tree_link_or_copy(source, to, entry, err) < 0)
            return -1;
    }
    return 0;
}

/* Exists once the snapshot has what `prepare` wrote to its working folder. */
static char *prepared_marker_path(const struct artifact_client *files)
{
    AUTO_FREE char *snapshot = artifact_client_snapshot_path(files);
    return xasprintf("%s.prepared", snapshot);
}

static bool lacks_prepared_code(const struct artifact_client *files)
{
    if (!files->assignment->prepared ||
        !(files->assignment->snapshot || files->assignment->isolate))
        return false;
    AUTO_FREE char *marker = prepared_marker_path(files);
    return access(marker, F_OK) < 0;
}

static int add_prepared_code(const struct artifact_client *files, struct error *err)
{
    const char *from = files->workspace.prepared_working;
    AUTO_FREE char *snapshot = artifact_client_snapshot_path(files);
    AUTO_FREE char *marker = prepared_marker_path(files);
    AUTO(tree_free) struct tree tree = { 0 };
    AUTO_FD int lock = -1;
    if (artifact_client_lock(marker, &lock, err) < 0)
        return -1;
    if (!lacks_prepared_code(files))
        return 0;
    if (tree_scan(from, (struct tree_filter){ 0 }, &tree, err) < 0 && err->kind != ERR_NOT_FOUND)
        return -1;
    return artifact_client_overlay(from, snapshot, &tree, err) < 0 ? -1
                                                                   : fs_replace(marker, "", 0, err);
}

static bool lacks_prepared(const struct artifact_client *files)
{
    return files->assignment->prepared && access(files->workspace.prepared, F_OK) < 0;
}

static bool lacks_snapshot(const struct artifact_client *files)
{
    AUTO_FREE char *snapshot = artifact_client_snapshot_path(files);
    return files->assignment->snapshot && access(snapshot, F_OK) < 0;
}

bool artifact_client_need_fetching(const struct artifact_client *files)
{
    return files->assignment->checkpoint || lacks_snapshot(files) || lacks_prepared(files) ||
           lacks_prepared_code(files);
}

int artifact_client_fetch(const struct artifact_client *files, struct error *err)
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
    if (lacks_snapshot(files) && artifact_client_fetch_snapshot(files, err) < 0)
        return -1;
    if (lacks_prepared_code(files) && add_prepared_code(files, err) < 0)
        return error_wrap(err, "could not add what prepare left in the folder");
    return 0;
}

static int commit(const struct artifact_client *files, bool is_running, struct error *err)
{
    const struct checkpoint *checkpoint = &files->checkpoint;
    struct transfer request = {
        .upload = true,
        .folder = { FOLDER_CHECKPOINT, files->assignment->id.task, files->next_checkpoint_id },
        .base = files->assignment->chained ? 0 : checkpoint->committed_id,
        .announced = true,
    };
    AUTO(checkpoint_pin_free)
    struct checkpoint_pin hold = checkpoint_pin_new(&checkpoint->source, &checkpoint->copied);
    if ((is_running && checkpoint_pin_take(&hold, checkpoint, files->config->work_dir, err) < 0) ||
        run_move(&(struct move){ files, request, .hold = &hold }, err) < 0)
        return error_wrap(err, "could not commit the checkpoint");
    return 0;
}

int artifact_client_commit_copy(const struct artifact_client *files, struct error *err)
{
    return commit(files, true, err);
}

int artifact_client_commit_checkpoint(const struct artifact_client *files, struct error *err)
{
    return commit(files, false, err);
}

struct save_source artifact_client_source_of_all(const struct artifact_client *files)
{
    return (struct save_source){ files->workspace.checkpoint, "",
                                 files->workspace.output,     files->view,
                                 .lists_lone_output = true,   .appends = &files->appends };
}

bool artifact_client_are_being_saved(const struct artifact_client *files)
{
    struct save_source source = artifact_client_source_of_all(files);
    AUTO(tree_free) struct tree now = { 0 };
    struct error unreadable;
    return checkpoint_detect_list(&source, &now, &unreadable) == 0 &&
           checkpoint_detect_are_open(&source, &files->checkpoint.committed, &now);
}

bool artifact_client_is_followed(const struct artifact_client *files, const char *path)
{
    const char *pattern = files->assignment->metric_file;
    const char *inside =
        files->view && *pattern != '/' ? text_after(path, files->view->path) : NULL;
    const char *plain = text_after(pattern, "./") ? pattern + strlen("./") : pattern;
    const char *name = inside && *inside ? inside + 1 : path;
    return *pattern && (text_equal(plain, name) || fnmatch(plain, name, FNM_PATHNAME) == 0);
}

void artifact_client_warn_of_unkept(struct artifact_client *files)
{
    if (!files->warned)
        dprintf(files->stderr_fd,
                "drover: this rank wrote to its checkpoint, output or private folder, but only "
                "rank 0's are "
                "kept; if ranks save different files, have them save to one of the `volumes`\n");
    files->warned = true;
}

int artifact_client_deliver_output(const struct artifact_client *files, struct error *err)
{
    struct attempt_id id = files->assignment->id;
    struct transfer request = { .upload = true,
                                .folder = { FOLDER_OUTPUT, id.task, id.number },
                                .base =
                                    files->assignment->chained ? 0 : files->checkpoint.committed_id,
                                .appended = files->appended };
    AUTO(output_list_free) struct output_list list = { 0 };
    if (outputs_list(files, &list, err) < 0 ||
        run_move(&(struct move){ files, request, .outputs = &list }, err) < 0)
        return error_wrap(err, "could not publish the output");
    return 0;
}

int artifact_client_deliver_items(const struct artifact_client *files, const char *folder,
                                  struct error *err)
{
    struct attempt_id id = files->assignment->id;
    struct transfer request = { .upload = true, .folder = { FOLDER_ITEMS, id.task, id.number } };
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(folder, (struct tree_filter){ 0 }, &tree, err) < 0 ||
        run_move(&(struct move){ files, request, folder, .tree = &tree }, err) < 0)
        return error_wrap(err, "could not deliver the list of items");
    return 0;
}
