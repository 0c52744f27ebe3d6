#include "coordinator/artifacts/artifact_transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/text.h"
#include "coordinator/artifacts/artifact_store.h"
#include "coordinator/artifacts/output_dedup.h"
#include "coordinator/artifacts/storage_limit.h"
#include "coordinator/durability.h"
#include "base/thread_pool.h"
#include "engine/batch/chain.h"
#include "engine/metrics/appended_files.h"
#include "engine/metrics/resume_check.h"
#include "engine/worker_events.h"
#include "store/run_paths.h"
#include "wire/transfer.h"

struct transfer_job {
    struct coordinator *coordinator; /* not for the thread */
    const char *run_dir;
    char *shelf;
    struct storage_limit *storage;
    struct connection connection;
    struct transfer request;
    char *path;
    char *base;  /* or NULL */
    char *draft; /* for an upload */
    bool empty;  /* send a folder with nothing in it */
    bool held;   /* it has arrived, but its notice has not */
    bool is_trial_output;
    bool redid_all;   /* so what it set aside is of no use */
    char *repetition; /* what to tell the user of it, or NULL */
    bool failed;
    struct error failure;
};

static void remove_in_thread(void *path)
{
    fs_discard(path);
}

void artifact_transfer_discard(struct coordinator *coordinator, struct folder_id folder)
{
    AUTO_FREE char *path = artifact_root_path(coordinator, folder);
    if (access(path, F_OK) == 0)
        thread_pool_run(coordinator->offload, remove_in_thread, free, STEAL(path));
}

/* The other parts of a commit are only for the task to resume from. Through a link to the
 * project's .git, a git command in the pulled code would change the project's repository. */
static enum tree_choice choose_for_the_cli(void *context, const struct tree_entry *entry)
{
    const struct folder_id *folder = context;
    if (folder->kind == FOLDER_SNAPSHOT && entry->target &&
        text_equal(strrchr(entry->target, '/'), "/.git"))
        return TREE_SKIP;
    return text_equal(entry->path, COMMIT_OUTPUT_PART) ||
                   text_equal(entry->path, COMMIT_WORKING_PART)
               ? TREE_SKIP
               : TREE_KEEP;
}

/* Folders stay, since a receiver takes a file only after its folder. */
static void drop_first_files(struct tree *tree, int64_t entries)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree->len; i++) {
        if ((int64_t)i < entries && tree->entries[i].kind == TREE_FILE)
            free(tree->entries[i].path);
        else
            tree->entries[kept++] = tree->entries[i];
    }
    tree->len = kept;
}

static int send_folder(struct transfer_job *transfer_job, struct error *err)
{
    AUTO(tree_free) struct tree tree = { 0 };
    struct tree_filter filter = { transfer_job->request.worker ? NULL : choose_for_the_cli,
                                  &transfer_job->request.folder };
    if (!transfer_job->empty && tree_scan(transfer_job->path, filter, &tree, err) < 0)
        return -1;
    drop_first_files(&tree, transfer_job->request.base);
    return transfer_send(&transfer_job->connection, transfer_job->path, &tree,
                         transfer_job->request.names_only ? &tree : NULL, err);
}

static int admit(void *storage, int64_t bytes, struct error *err)
{
    return storage ? storage_limit_admit(storage, bytes, err) : 0;
}

/* An attempt's folder that is there already is an earlier copy of the same, whose verdict was lost.
 * A snapshot that is there already belongs to an update that was refused. */
static int receive_folder(struct transfer_job *transfer_job, struct error *err)
{
    struct transfer_target target = { transfer_job->draft, transfer_job->base, .durable = true,
                                      admit, transfer_job->storage };
    AUTO_FREE char *parent = xstrdup(transfer_job->path);
    *strrchr(parent, '/') = '\0';
    if (transfer_receive(&transfer_job->connection, &target, err) < 0 ||
        fs_make_dirs(parent, 0777, err) < 0)
        return -1;
    AUTO_FREE char *set_aside = run_paths_path(transfer_job->draft, OUTPUT_SET_ASIDE);
    if (transfer_job->redid_all)
        fs_discard(set_aside);
    if (transfer_job->is_trial_output)
        transfer_job->repetition =
            output_dedup_share(transfer_job->draft, parent, transfer_job->request.folder.task);
    if (transfer_job->request.folder.kind == FOLDER_SNAPSHOT &&
        fs_remove(transfer_job->path, err) < 0)
        return -1;
    if (rename(transfer_job->draft, transfer_job->path) < 0 && errno != ENOTEMPTY &&
        errno != EEXIST)
        return error_errno(err, errno, "create %s", transfer_job->path);
    return fs_sync(parent, err);
}

static int move(struct transfer_job *transfer_job, struct error *err)
{
    struct message ready = { .type = MESSAGE_TRANSFER, .transfer = transfer_job->request };
    if (connection_send(&transfer_job->connection, &ready, err) < 0)
        return -1;
    return transfer_job->draft ? receive_folder(transfer_job, err) : send_folder(transfer_job, err);
}

/* Ends a download, and takes the request for the next. */
static int take_next(struct transfer_job *transfer_job, struct error *err)
{
    struct connection *connection = &transfer_job->connection;
    struct message whole = message_reply(NULL);
    if (connection_send(connection, &whole, err) < 0 ||
        connection_expect(connection, MESSAGE_TRANSFER, err) < 0)
        return -1;
    const struct transfer *next = &connection->message.transfer;
    if (next->upload || next->folder.kind == FOLDER_PROGRAM)
        return error_set(err, ERR_INVALID, "a message arrived out of turn");
    transfer_job->request = *next;
    transfer_job->request.token = NULL;
    transfer_job->empty = false;
    free(transfer_job->path);
    const char *root =
        artifact_root_takes(next->folder.kind) ? transfer_job->shelf : transfer_job->run_dir;
    transfer_job->path = run_paths_folder(root, next->folder);
    return 0;
}

static void move_in_thread(void *context)
{
    struct transfer_job *transfer_job = context;
    struct error *err = &transfer_job->failure;
    transfer_job->failed = move(transfer_job, err) < 0;
    while (!transfer_job->failed && !transfer_job->draft && transfer_job->request.more)
        transfer_job->failed = take_next(transfer_job, err) < 0 || move(transfer_job, err) < 0;
    if (transfer_job->draft)
        fs_discard(transfer_job->draft);
}

static void send_verdict_in_thread(void *context)
{
    struct transfer_job *transfer_job = context;
    struct message verdict = message_reply(transfer_job->failed ? &transfer_job->failure : NULL);
    struct error peer_left;
    if (connection_send(&transfer_job->connection, &verdict, &peer_left) < 0)
        return;
}

static void transfer_job_free(void *context)
{
    struct transfer_job *transfer_job = context;
    struct coordinator *coordinator = transfer_job->coordinator;
    for (size_t i = coordinator->transfer_job_count; i-- > 0;)
        if (coordinator->shipments[i] == transfer_job)
            coordinator->shipments[i] = coordinator->shipments[--coordinator->transfer_job_count];
    connection_close(&transfer_job->connection);
    free(transfer_job->path);
    free(transfer_job->shelf);
    free(transfer_job->base);
    free(transfer_job->draft);
    free(transfer_job->repetition);
    free(transfer_job);
}

static void conclude(struct coordinator *coordinator, void *context, const struct error *failure)
{
    struct transfer_job *transfer_job = context;
    if (failure) {
        transfer_job->failed = true;
        transfer_job->failure = *failure;
    }
    thread_pool_run(coordinator->offload, send_verdict_in_thread, transfer_job_free, transfer_job);
}

static bool is_current(const struct coordinator *coordinator, const struct transfer *request)
{
    struct attempt_id id = { request->folder.task, request->attempt };
    return engine_current_task(&coordinator->engine, request->worker, id) != NULL;
}

static bool is_kept(struct coordinator *coordinator, struct folder_id folder)
{
    AUTO(task_record_free) struct task_record task = { 0 };
    struct error err;
    durability_save(coordinator);
    if (store_get(coordinator->store, QUERY_TASK, folder.task, &task, &err) < 0)
        return err.kind != ERR_NOT_FOUND;
    if (folder.kind == FOLDER_CHECKPOINT)
        return (folder.number == task.latest.id || folder.number == task.previous.id) &&
               !chain_has_passed(&coordinator->engine, &task);
    if (folder.kind == FOLDER_ITEMS)
        return folder.number == coordinator->engine.run.batch.listed;
    return folder.number == task.output ||
           (task.state == TASK_RUNNING && folder.number == task.attempts);
}

static int refuse_stale(struct error *err)
{
    return error_set(err, ERR_CONFLICT, "the attempt is no longer the current one");
}

static void accept_or_refuse(struct transfer_job *transfer_job)
{
    struct coordinator *coordinator = transfer_job->coordinator;
    const struct transfer *request = &transfer_job->request;
    bool is_commit = request->folder.kind == FOLDER_CHECKPOINT;
    transfer_job->held = is_commit && coordinator->backend &&
                         worker_events_awaits_notice(&coordinator->engine, request);
    if (transfer_job->held)
        return;
    if (is_commit ? worker_events_checkpoint(&coordinator->engine, request,
                                             coordinator_now_ms(coordinator))
                  : is_current(coordinator, request)) {
        durability_after(coordinator, conclude, transfer_job);
        return;
    }
    if (!is_kept(coordinator, request->folder))
        artifact_transfer_discard(coordinator, request->folder);
    transfer_job->failed = refuse_stale(&transfer_job->failure) < 0;
    conclude(coordinator, transfer_job, NULL);
}

static void tell_of_repetition(struct coordinator *coordinator, const char *text)
{
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_REPETITION_WARNED);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        engine_notice(&coordinator->engine, coordinator_now_ms(coordinator), "%s", text);
}

static void on_moved(void *context)
{
    struct transfer_job *transfer_job = context;
    const struct transfer *request = &transfer_job->request;
    bool from_attempt = request->upload && request->folder.kind != FOLDER_SNAPSHOT;
    if (transfer_job->repetition)
        tell_of_repetition(transfer_job->coordinator, transfer_job->repetition);
    if (from_attempt && transfer_job->failed && transfer_job->failure.kind == ERR_NO_SPACE)
        artifact_root_halt(transfer_job->coordinator, request->folder.kind, &transfer_job->failure);
    if (from_attempt && !transfer_job->failed)
        accept_or_refuse(transfer_job);
    else
        conclude(transfer_job->coordinator, transfer_job, NULL);
}

void artifact_transfer_tend(struct coordinator *coordinator)
{
    for (size_t i = 0; i < coordinator->transfer_job_count; i++)
        if (coordinator->shipments[i]->held)
            accept_or_refuse(coordinator->shipments[i]);
}

static int check_request(const struct coordinator *coordinator, const struct transfer *request,
                         struct error *err)
{
    if (request->folder.kind == FOLDER_PROGRAM)
        return error_set(err, ERR_CONFLICT, "the coordinator is running already");
    if (!request->upload)
        return 0;
    if (request->folder.kind != FOLDER_SNAPSHOT)
        return is_current(coordinator, request) ? 0 : refuse_stale(err);
    if (request->folder.number != coordinator->engine.run.revision + 1)
        return error_set(err, ERR_CONFLICT, "the run was updated meanwhile; try again");
    return 0;
}

static void plan_upload(struct transfer_job *transfer_job)
{
    struct coordinator *coordinator = transfer_job->coordinator;
    struct transfer *request = &transfer_job->request;
    AUTO_FREE char *root = artifact_root_root(coordinator, request->folder.kind);
    transfer_job->draft =
        xasprintf("%s/" RUN_PATHS_INCOMING "/%" PRId64, root, ++coordinator->last_transfer_job);
    if (request->folder.kind == FOLDER_CHECKPOINT)
        worker_events_checkpoint_started(&coordinator->engine, request,
                                         coordinator_now_ms(coordinator));
    const struct task *task = engine_task(&coordinator->engine, request->folder.task);
    transfer_job->is_trial_output = task && !task_is_prepare(&task->row) &&
                                    request->folder.kind == FOLDER_OUTPUT &&
                                    coordinator->revision->spec->isolate;
    transfer_job->redid_all =
        task && request->folder.kind == FOLDER_OUTPUT && resume_check_started_over(task);
    if (!task || !appended_files_are_stale(task, request->appended))
        request->appended = APPENDED_NONE;
    if (task && request->base &&
        (request->base == task->row.latest.id || request->base == task->row.previous.id))
        transfer_job->base = run_paths_folder(
            root, (struct folder_id){ FOLDER_CHECKPOINT, task->row.id, request->base });
    else
        request->base = 0;
}

static bool prepared_nothing(struct coordinator *coordinator, struct folder_id folder)
{
    return coordinator->store && folder.kind == FOLDER_OUTPUT && folder.task == PREPARE_TASK &&
           !is_kept(coordinator, folder);
}

void artifact_transfer_serve(struct peer *peer, const struct transfer *request)
{
    struct coordinator *coordinator = peer->coordinator;
    struct error err;
    if (check_request(coordinator, request, &err) < 0) {
        peer_send_reply(peer, &err);
        peer_close(peer);
        return;
    }
    struct transfer_job *transfer_job = xcalloc(1, sizeof(*transfer_job));
    transfer_job->coordinator = coordinator;
    transfer_job->run_dir = coordinator->run_dir;
    transfer_job->shelf = artifact_root_root(coordinator, FOLDER_OUTPUT);
    /* New code must get in even when the storage is full, or no update could make room. */
    if (request->folder.kind != FOLDER_SNAPSHOT &&
        !artifact_root_shares(coordinator, request->folder.kind))
        transfer_job->storage = coordinator->storage;
    transfer_job->connection = peer_detach(peer);
    transfer_job->request = *request;
    transfer_job->request.token = NULL; /* It pointed into the link's buffer. */
    transfer_job->path = artifact_root_path(coordinator, request->folder);
    if (request->upload)
        plan_upload(transfer_job);
    else
        transfer_job->empty = prepared_nothing(coordinator, request->folder);
    connection_set_timeout(&transfer_job->connection, TRANSFER_TIMEOUT_MS);
    PUSH(coordinator->shipments, coordinator->transfer_job_count, transfer_job);
    thread_pool_run(coordinator->offload, move_in_thread, on_moved, transfer_job);
}

static int drop_leftovers_of(struct coordinator *coordinator, enum folder_kind kind,
                             const char *name, struct error *err)
{
    AUTO_FREE char *root = artifact_root_root(coordinator, kind);
    AUTO_FREE char *parent = run_paths_path(root, name);
    AUTO(strlist_free) struct strlist names = { 0 };
    if (fs_list(parent, &names, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    for (size_t i = 0; i < names.len; i++) {
        char *rest;
        struct folder_id folder = { kind, strtoll(names.items[i], &rest, 10), 0 };
        if (*rest != '-' || !number_parse_int(rest + 1, &folder.number) ||
            is_kept(coordinator, folder))
            continue;
        /* The commit that let go of it may not have reached the disk yet. */
        AUTO_FREE char *path = artifact_root_path(coordinator, folder);
        if (store_sync(coordinator->store, err) < 0 || fs_remove(path, err) < 0)
            return -1;
    }
    return 0;
}

int artifact_transfer_drop_leftovers(struct coordinator *coordinator, struct error *err)
{
    if (drop_leftovers_of(coordinator, FOLDER_CHECKPOINT, RUN_PATHS_CHECKPOINTS, err) < 0)
        return -1;
    return drop_leftovers_of(coordinator, FOLDER_OUTPUT, RUN_PATHS_OUTPUTS, err);
}

void artifact_transfer_abort(struct coordinator *coordinator)
{
    for (size_t i = 0; i < coordinator->transfer_job_count; i++)
        connection_interrupt(&coordinator->shipments[i]->connection);
}
