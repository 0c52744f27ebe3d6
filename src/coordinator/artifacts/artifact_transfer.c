#include "coordinator/artifacts/artifact_transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/socket.h"
#include "base/text.h"
#include "coordinator/artifacts/artifact_root.h"
#include "coordinator/artifacts/output_dedup.h"
#include "coordinator/artifacts/storage_limit.h"
#include "coordinator/durability.h"
#include "coordinator/thread_pool.h"
#include "engine/batch/chain.h"
#include "engine/metrics/appended_files.h"
#include "engine/metrics/resume_check.h"
#include "engine/worker_events.h"
#include "store/run_paths.h"
#include "wire/transfer.h"

struct shipment {
    struct coordinator *coordinator; /* not for the thread */
    const char *run_dir;
    char *shelf;
    struct storage *storage;
    struct channel channel;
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

void folders_discard(struct coordinator *coordinator, struct folder_id folder)
{
    AUTO_FREE char *path = shelf_path(coordinator, folder);
    if (access(path, F_OK) == 0)
        offload_run(coordinator->offload, remove_in_thread, free, STEAL(path));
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

static int send_folder(struct shipment *shipment, struct error *err)
{
    AUTO(tree_free) struct tree tree = { 0 };
    struct tree_filter filter = { shipment->request.worker ? NULL : choose_for_the_cli,
                                  &shipment->request.folder };
    if (!shipment->empty && tree_scan(shipment->path, filter, &tree, err) < 0)
        return -1;
    drop_first_files(&tree, shipment->request.base);
    return transfer_send(&shipment->channel, shipment->path, &tree,
                         shipment->request.names_only ? &tree : NULL, err);
}

static int admit(void *storage, int64_t bytes, struct error *err)
{
    return storage ? storage_admit(storage, bytes, err) : 0;
}

/* An attempt's folder that is there already is an earlier copy of the same, whose verdict was lost.
 * A snapshot that is there already belongs to an update that was refused. */
static int receive_folder(struct shipment *shipment, struct error *err)
{
    struct transfer_target target = { shipment->draft, shipment->base, .durable = true, admit,
                                      shipment->storage };
    AUTO_FREE char *parent = xstrdup(shipment->path);
    *strrchr(parent, '/') = '\0';
    if (transfer_receive(&shipment->channel, &target, err) < 0 ||
        fs_make_dirs(parent, 0777, err) < 0)
        return -1;
    AUTO_FREE char *set_aside = layout_path(shipment->draft, OUTPUT_SET_ASIDE);
    if (shipment->redid_all)
        fs_discard(set_aside);
    if (shipment->is_trial_output)
        shipment->repetition =
            repeated_output_share(shipment->draft, parent, shipment->request.folder.task);
    if (shipment->request.folder.kind == FOLDER_SNAPSHOT && fs_remove(shipment->path, err) < 0)
        return -1;
    if (rename(shipment->draft, shipment->path) < 0 && errno != ENOTEMPTY && errno != EEXIST)
        return error_errno(err, errno, "create %s", shipment->path);
    return fs_sync(parent, err);
}

static int move(struct shipment *shipment, struct error *err)
{
    struct message ready = { .type = MESSAGE_TRANSFER, .transfer = shipment->request };
    if (channel_send(&shipment->channel, &ready, err) < 0)
        return -1;
    return shipment->draft ? receive_folder(shipment, err) : send_folder(shipment, err);
}

/* Ends a download, and takes the request for the next. */
static int take_next(struct shipment *shipment, struct error *err)
{
    struct channel *channel = &shipment->channel;
    struct message whole = message_verdict(NULL);
    if (channel_send(channel, &whole, err) < 0 ||
        channel_expect(channel, MESSAGE_TRANSFER, err) < 0)
        return -1;
    const struct transfer *next = &channel->message.transfer;
    if (next->upload || next->folder.kind == FOLDER_PROGRAM)
        return error_set(err, ERR_INVALID, "a message arrived out of turn");
    shipment->request = *next;
    shipment->request.token = NULL;
    shipment->empty = false;
    free(shipment->path);
    const char *root = shelf_takes(next->folder.kind) ? shipment->shelf : shipment->run_dir;
    shipment->path = layout_folder(root, next->folder);
    return 0;
}

static void move_in_thread(void *context)
{
    struct shipment *shipment = context;
    struct error *err = &shipment->failure;
    shipment->failed = move(shipment, err) < 0;
    while (!shipment->failed && !shipment->draft && shipment->request.more)
        shipment->failed = take_next(shipment, err) < 0 || move(shipment, err) < 0;
    if (shipment->draft)
        fs_discard(shipment->draft);
}

static void send_verdict_in_thread(void *context)
{
    struct shipment *shipment = context;
    struct message verdict = message_verdict(shipment->failed ? &shipment->failure : NULL);
    struct error peer_left;
    if (channel_send(&shipment->channel, &verdict, &peer_left) < 0)
        return;
}

static void shipment_free(void *context)
{
    struct shipment *shipment = context;
    struct coordinator *coordinator = shipment->coordinator;
    for (size_t i = coordinator->shipment_count; i-- > 0;)
        if (coordinator->shipments[i] == shipment)
            coordinator->shipments[i] = coordinator->shipments[--coordinator->shipment_count];
    channel_close(&shipment->channel);
    free(shipment->path);
    free(shipment->shelf);
    free(shipment->base);
    free(shipment->draft);
    free(shipment->repetition);
    free(shipment);
}

static void conclude(struct coordinator *coordinator, void *context, const struct error *failure)
{
    struct shipment *shipment = context;
    if (failure) {
        shipment->failed = true;
        shipment->failure = *failure;
    }
    offload_run(coordinator->offload, send_verdict_in_thread, shipment_free, shipment);
}

static bool is_current(const struct coordinator *coordinator, const struct transfer *request)
{
    struct attempt_id id = { request->folder.task, request->attempt };
    return ledger_current(&coordinator->ledger, request->worker, id) != NULL;
}

static bool is_kept(struct coordinator *coordinator, struct folder_id folder)
{
    AUTO(task_record_free) struct task_record task = { 0 };
    struct error err;
    durable_save(coordinator);
    if (store_get(coordinator->store, QUERY_TASK, folder.task, &task, &err) < 0)
        return err.kind != ERR_NOT_FOUND;
    if (folder.kind == FOLDER_CHECKPOINT)
        return (folder.number == task.latest.id || folder.number == task.previous.id) &&
               !chain_has_passed(&coordinator->ledger, &task);
    if (folder.kind == FOLDER_ITEMS)
        return folder.number == coordinator->ledger.run.listed;
    return folder.number == task.output ||
           (task.state == TASK_RUNNING && folder.number == task.attempts);
}

static int refuse_stale(struct error *err)
{
    return error_set(err, ERR_CONFLICT, "the attempt is no longer the current one");
}

static void accept_or_refuse(struct shipment *shipment)
{
    struct coordinator *coordinator = shipment->coordinator;
    const struct transfer *request = &shipment->request;
    bool is_commit = request->folder.kind == FOLDER_CHECKPOINT;
    shipment->held =
        is_commit && coordinator->backend && news_awaits_notice(&coordinator->ledger, request);
    if (shipment->held)
        return;
    if (is_commit ? news_checkpoint(&coordinator->ledger, request, coordinator_now_ms(coordinator))
                  : is_current(coordinator, request)) {
        durable_after(coordinator, conclude, shipment);
        return;
    }
    if (!is_kept(coordinator, request->folder))
        folders_discard(coordinator, request->folder);
    shipment->failed = refuse_stale(&shipment->failure) < 0;
    conclude(coordinator, shipment, NULL);
}

static void tell_of_repetition(struct coordinator *coordinator, const char *text)
{
    AUTO_FREE char *path = layout_path(coordinator->run_dir, LAYOUT_TOLD_OF_REPETITION);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        ledger_notice(&coordinator->ledger, coordinator_now_ms(coordinator), "%s", text);
}

static void on_moved(void *context)
{
    struct shipment *shipment = context;
    const struct transfer *request = &shipment->request;
    bool from_attempt = request->upload && request->folder.kind != FOLDER_SNAPSHOT;
    if (shipment->repetition)
        tell_of_repetition(shipment->coordinator, shipment->repetition);
    if (from_attempt && shipment->failed && shipment->failure.kind == ERR_NO_SPACE)
        shelf_halt(shipment->coordinator, request->folder.kind, &shipment->failure);
    if (from_attempt && !shipment->failed)
        accept_or_refuse(shipment);
    else
        conclude(shipment->coordinator, shipment, NULL);
}

void folders_tend(struct coordinator *coordinator)
{
    for (size_t i = 0; i < coordinator->shipment_count; i++)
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
    if (request->folder.number != coordinator->ledger.run.revision + 1)
        return error_set(err, ERR_CONFLICT, "the run was updated meanwhile; try again");
    return 0;
}

static void plan_upload(struct shipment *shipment)
{
    struct coordinator *coordinator = shipment->coordinator;
    struct transfer *request = &shipment->request;
    AUTO_FREE char *root = shelf_root(coordinator, request->folder.kind);
    shipment->draft =
        xasprintf("%s/" LAYOUT_INCOMING "/%" PRId64, root, ++coordinator->last_shipment);
    if (request->folder.kind == FOLDER_CHECKPOINT)
        news_checkpoint_begun(&coordinator->ledger, request, coordinator_now_ms(coordinator));
    const struct task *task = ledger_task(&coordinator->ledger, request->folder.task);
    shipment->is_trial_output = task && task->row.id != PREPARE_TASK &&
                                request->folder.kind == FOLDER_OUTPUT &&
                                coordinator->revision->spec->isolate;
    shipment->redid_all = task && request->folder.kind == FOLDER_OUTPUT && resume_redid_all(task);
    if (!task || !appended_is_redone(task, request->appended))
        request->appended = APPENDED_NONE;
    if (task && request->base &&
        (request->base == task->row.latest.id || request->base == task->row.previous.id))
        shipment->base = layout_folder(
            root, (struct folder_id){ FOLDER_CHECKPOINT, task->row.id, request->base });
    else
        request->base = 0;
}

static bool prepared_nothing(struct coordinator *coordinator, struct folder_id folder)
{
    return coordinator->store && folder.kind == FOLDER_OUTPUT && folder.task == PREPARE_TASK &&
           !is_kept(coordinator, folder);
}

void folders_serve(struct peer *peer, const struct transfer *request)
{
    struct coordinator *coordinator = peer->coordinator;
    struct error err;
    if (check_request(coordinator, request, &err) < 0) {
        peer_send_verdict(peer, &err);
        peer_close(peer);
        return;
    }
    struct shipment *shipment = xcalloc(1, sizeof(*shipment));
    shipment->coordinator = coordinator;
    shipment->run_dir = coordinator->run_dir;
    shipment->shelf = shelf_root(coordinator, FOLDER_OUTPUT);
    /* New code must get in even when the storage is full, or no update could make room. */
    if (request->folder.kind != FOLDER_SNAPSHOT && !shelf_shares(coordinator, request->folder.kind))
        shipment->storage = coordinator->storage;
    shipment->channel.fd = peer_detach(peer);
    shipment->request = *request;
    shipment->request.token = NULL; /* It pointed into the link's buffer. */
    shipment->path = shelf_path(coordinator, request->folder);
    if (request->upload)
        plan_upload(shipment);
    else
        shipment->empty = prepared_nothing(coordinator, request->folder);
    socket_set_blocking(shipment->channel.fd, TRANSFER_TIMEOUT_MS);
    PUSH(coordinator->shipments, coordinator->shipment_count, shipment);
    offload_run(coordinator->offload, move_in_thread, on_moved, shipment);
}

static int drop_leftovers_of(struct coordinator *coordinator, enum folder_kind kind,
                             const char *name, struct error *err)
{
    AUTO_FREE char *root = shelf_root(coordinator, kind);
    AUTO_FREE char *parent = layout_path(root, name);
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
        AUTO_FREE char *path = shelf_path(coordinator, folder);
        if (store_sync(coordinator->store, err) < 0 || fs_remove(path, err) < 0)
            return -1;
    }
    return 0;
}

int folders_drop_leftovers(struct coordinator *coordinator, struct error *err)
{
    if (drop_leftovers_of(coordinator, FOLDER_CHECKPOINT, LAYOUT_CHECKPOINTS, err) < 0)
        return -1;
    return drop_leftovers_of(coordinator, FOLDER_OUTPUT, LAYOUT_OUTPUTS, err);
}

void folders_abort(struct coordinator *coordinator)
{
    for (size_t i = 0; i < coordinator->shipment_count; i++)
        shutdown(coordinator->shipments[i]->channel.fd, SHUT_RDWR);
}
