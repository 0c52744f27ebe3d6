#include "agent/runner/artifact_client.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/checkpoint/checkpoint_pin.h"
#include "agent/runner/output_listing.h"
#include "base/fs.h"
#include "wire/folder_transfer.h"
#include "wire/rerun_request.h"

#define RETRY_MS 200

struct transfer_job {
    const struct attempt_files *files;
    struct transfer request;
    const char *root;
    const struct tree *tree; /* an upload has exactly one of `tree`, `pin` and `outputs` */
    const struct checkpoint_pin *pin;
    const struct output_list *outputs;
};

static int check_unchanged(const struct checkpoint_watch *checkpoint, struct error *err)
{
    sigset_t pending;
    if (sigpending(&pending) == 0 && sigismember(&pending, ARTIFACT_CLIENT_CONFIRM_SIGNAL))
        return 0;
    AUTO(tree_free) struct tree after = { 0 };
    if (commit_files_list(&checkpoint->source, &after, err) < 0)
        return -1;
    if (!checkpoint_completeness_match(&checkpoint->uploading, &after))
        return error_set(err, ERR_CONFLICT, "it changed while it was being copied");
    return 0;
}

static int upload(struct connection *connection, const struct transfer_job *job,
                  const struct transfer *granted, struct error *err)
{
    const struct checkpoint_watch *checkpoint = &job->files->checkpoint;
    const struct tree *base = granted->base ? &checkpoint->committed : NULL;
    const struct attempt_files *to_cut = granted->appended == APPENDED_NONE ? NULL : job->files;
    int result = job->pin       ? checkpoint_pin_send(job->pin, connection, base, err)
                 : job->outputs ? outputs_send(job->outputs, base, to_cut, connection, err)
                                : transfer_send(connection, job->root, job->tree, base, err);
    if (result < 0 || (job->pin && check_unchanged(checkpoint, err) < 0))
        return -1;
    return transfer_commit(connection, err);
}

/* The coordinator is free to close a kept connection, so a failure on one means nothing. */
static int open_transfer(const struct attempt_files *files, struct connection *connection,
                         struct transfer *request, struct error *err)
{
    struct kept_connection *kept = files->kept_connection;
    if (kept && kept_connection_take(kept, connection) &&
        transfer_open(connection, request, err) == 0)
        return 0;
    connection_close(connection);
    if (connection_connect(connection, files->config->address, err) < 0) {
        err->kind = ERR_TRANSIENT;
        return -1;
    }
    if (kept)
        kept_connection_use_tls(kept, connection);
    return transfer_open(connection, request, err);
}

static int try_transfer(const struct transfer_job *job, struct error *err)
{
    struct kept_connection *kept = job->files->kept_connection;
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    struct transfer request = job->request;
    request.token = job->files->config->token;
    request.worker = job->files->config->worker;
    request.attempt = job->files->assignment->id.number;
    request.more = request.upload && kept;
    if (open_transfer(job->files, &connection, &request, err) < 0)
        return -1;
    if (!request.upload)
        return transfer_receive(&connection, &(struct transfer_target){ .root = job->root }, err);
    if (upload(&connection, job, &request, err) < 0)
        return -1;
    if (kept)
        kept_connection_put_back(kept, &connection);
    return 0;
}

static int run_transfer(const struct transfer_job *job, struct error *err)
{
    while (try_transfer(job, err) < 0) {
        if (err->kind != ERR_TRANSIENT)
            return -1;
        clock_sleep_ms(RETRY_MS);
    }
    return 0;
}

/* For a rerun, which has no coordinator. `root` must be missing or empty. */
static int take_download(const struct attempt_files *files, struct folder_id folder,
                         const char *root, struct error *err)
{
    AUTO_FREE char *name = rerun_download_name(folder);
    AUTO_FREE char *path = xasprintf("%s/%s", files->config->work_dir, name);
    return rename(path, root) < 0 ? error_errno(err, errno, "create %s", root) : 0;
}

static int download(const struct attempt_files *files, struct folder_id folder, const char *root,
                    struct error *err)
{
    if (!files->config->address)
        return take_download(files, folder, root, err);
    return run_transfer(&(struct transfer_job){ files, { .folder = folder }, .root = root }, err);
}

static int move_out_working_files(const struct attempt_files *files, const char *prepared,
                                  struct error *err)
{
    AUTO_FREE char *part = xasprintf("%s/" COMMIT_WORKING_PART, prepared);
    const char *place = files->workspace.prepared_working;
    if (fs_remove(place, err) < 0)
        return -1;
    return rename(part, place) < 0 && errno != ENOENT ? error_errno(err, errno, "create %s", place)
                                                      : 0;
}

/* Downloads a folder that tasks share, once for all runners that use this work folder. */
static int download_once(const struct attempt_files *files, struct folder_id folder,
                         const char *root, struct error *err)
{
    AUTO_FD int lock = -1;
    if (attempt_files_lock(root, &lock, err) < 0)
        return -1;
    if (access(root, F_OK) == 0)
        return 0;
    AUTO_FREE char *temporary = xasprintf("%s.part", root);
    if (fs_remove(temporary, err) < 0 || download(files, folder, temporary, err) < 0 ||
        (folder.kind == FOLDER_OUTPUT && move_out_working_files(files, temporary, err) < 0))
        return -1;
    return rename(temporary, root) < 0 ? error_errno(err, errno, "create %s", root) : 0;
}

int artifact_client_fetch_snapshot(const struct attempt_files *files, struct error *err)
{
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    struct folder_id folder = { FOLDER_SNAPSHOT, .number = files->assignment->snapshot };
    if (download_once(files, folder, snapshot, err) < 0)
        return error_wrap(err, "could not fetch the code");
    return 0;
}

/* The marker exists once the files that `prepare` wrote to its working folder are in the
 * snapshot. */
static char *prepared_marker_path(const struct attempt_files *files)
{
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    return xasprintf("%s.prepared", snapshot);
}

static bool lacks_prepared_code(const struct attempt_files *files)
{
    if (!inputs_has(&files->assignment->inputs, INPUT_PREPARED_DIR) ||
        !(files->assignment->snapshot || files->assignment->isolate))
        return false;
    AUTO_FREE char *marker = prepared_marker_path(files);
    return access(marker, F_OK) < 0;
}

static int add_prepared_code(const struct attempt_files *files, struct error *err)
{
    const char *from = files->workspace.prepared_working;
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    AUTO_FREE char *marker = prepared_marker_path(files);
    AUTO(tree_free) struct tree tree = { 0 };
    AUTO_FD int lock = -1;
    if (attempt_files_lock(marker, &lock, err) < 0)
        return -1;
    if (!lacks_prepared_code(files))
        return 0;
    if (tree_scan(from, (struct tree_filter){ 0 }, &tree, err) < 0 && err->kind != ERR_NOT_FOUND)
        return -1;
    return attempt_files_overlay(from, snapshot, &tree, err) < 0 ? -1
                                                                 : fs_replace(marker, "", 0, err);
}

static bool lacks_prepared(const struct attempt_files *files)
{
    return inputs_has(&files->assignment->inputs, INPUT_PREPARED_DIR) &&
           access(files->workspace.prepared, F_OK) < 0;
}

static bool lacks_snapshot(const struct attempt_files *files)
{
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    return files->assignment->snapshot && access(snapshot, F_OK) < 0;
}

bool artifact_client_needs_fetch(const struct attempt_files *files)
{
    return inputs_has(&files->assignment->inputs, INPUT_CHECKPOINT_DIR) || lacks_snapshot(files) ||
           lacks_prepared(files) || lacks_prepared_code(files) ||
           files->assignment->id.task == FINISH_TASK;
}

/* An earlier attempt may have changed its copies. The winner's folder exists even if it is empty.
 */
static int begin_finish(const struct attempt_files *files, struct error *err)
{
    const struct agent_paths *paths = &files->workspace;
    struct folder_id results = { .kind = FOLDER_RESULTS, .task = FINISH_TASK };
    if (fs_remove(paths->best, err) < 0 || fs_make_dirs(paths->best, 0777, err) < 0 ||
        fs_remove(paths->results, err) < 0 || download(files, results, paths->results, err) < 0)
        return error_wrap(err, "could not fetch the results");
    return 0;
}

static int fetch_input(const struct attempt_files *files, struct attempt_input input,
                       struct error *err)
{
    switch (input.place) {
    case INPUT_CHECKPOINT_DIR:
        if (download(files, input.folder, files->workspace.checkpoint, err) < 0)
            return error_wrap(err, "could not restore the checkpoint");
        break;
    case INPUT_PREPARED_DIR:
        if (lacks_prepared(files) &&
            download_once(files, input.folder, files->workspace.prepared, err) < 0)
            return error_wrap(err, "could not fetch what prepare put out");
        break;
    case INPUT_BEST_DIR:
        if (download(files, input.folder, files->workspace.best, err) < 0)
            return error_wrap(err, "could not fetch the winner's output");
        break;
    }
    return 0;
}

int artifact_client_fetch(const struct attempt_files *files, struct error *err)
{
    const struct attempt_inputs *inputs = &files->assignment->inputs;
    if (files->assignment->id.task == FINISH_TASK && begin_finish(files, err) < 0)
        return -1;
    for (size_t i = 0; i < inputs->len; i++)
        if (fetch_input(files, inputs->items[i], err) < 0)
            return -1;
    if (lacks_snapshot(files) && artifact_client_fetch_snapshot(files, err) < 0)
        return -1;
    if (lacks_prepared_code(files) && add_prepared_code(files, err) < 0)
        return error_wrap(err, "could not add what prepare left in the folder");
    return 0;
}

static int commit(const struct attempt_files *files, bool is_running, struct error *err)
{
    const struct checkpoint_watch *checkpoint = &files->checkpoint;
    struct transfer request = {
        .upload = true,
        .folder = { FOLDER_CHECKPOINT, files->assignment->id.task, files->next_checkpoint_id },
        .base = files->assignment->is_chain_item ? 0 : checkpoint->committed_id,
        .announced = true,
    };
    AUTO(checkpoint_pin_free)
    struct checkpoint_pin pin = checkpoint_pin_new(&checkpoint->source, &checkpoint->uploading);
    if ((is_running && checkpoint_pin_take(&pin, checkpoint, files->config->work_dir, err) < 0) ||
        run_transfer(&(struct transfer_job){ files, request, .pin = &pin }, err) < 0)
        return error_wrap(err, "could not commit the checkpoint");
    return 0;
}

int artifact_client_commit_running(const struct attempt_files *files, struct error *err)
{
    return commit(files, true, err);
}

int artifact_client_commit_final(const struct attempt_files *files, struct error *err)
{
    return commit(files, false, err);
}

int artifact_client_upload_output(const struct attempt_files *files, struct error *err)
{
    struct attempt_id id = files->assignment->id;
    struct transfer request = { .upload = true,
                                .folder = { FOLDER_OUTPUT, id.task, id.number },
                                .base = files->assignment->is_chain_item
                                            ? 0
                                            : files->checkpoint.committed_id,
                                .appended = files->appended };
    AUTO(output_list_free) struct output_list list = { 0 };
    if (outputs_list(files, &list, err) < 0 ||
        run_transfer(&(struct transfer_job){ files, request, .outputs = &list }, err) < 0)
        return error_wrap(err, "could not publish the output");
    return 0;
}

int artifact_client_upload_items(const struct attempt_files *files, const char *folder,
                                 struct error *err)
{
    struct attempt_id id = files->assignment->id;
    struct transfer request = { .upload = true, .folder = { FOLDER_ITEMS, id.task, id.number } };
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(folder, (struct tree_filter){ 0 }, &tree, err) < 0 ||
        run_transfer(&(struct transfer_job){ files, request, folder, .tree = &tree }, err) < 0)
        return error_wrap(err, "could not deliver the list of items");
    return 0;
}
