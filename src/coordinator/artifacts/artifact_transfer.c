#include "coordinator/artifacts/artifact_transfer.h"

#include <fcntl.h>

#include "base/fs.h"
#include "coordinator/api/results_file.h"
#include "engine/batch/chain.h"
#include "engine/metrics/skipped_report_rewind.h"
#include "engine/metrics/stale_append_check.h"
#include "engine/worker_events.h"
#include "store/run_paths.h"
#include "wire/folder_transfer.h"

struct artifact_transfers {
    struct event_loop *loop;
    struct loaded_run *run;
    struct artifact_store *artifacts;
    struct state_saver *state_saver;
    struct transfer_job **jobs;
    size_t count;
};

struct transfer_job {
    struct artifact_transfers *transfers; /* not for the thread */
    struct peer_set *peers;               /* where the connection came from; not for the thread */
    struct artifact_session *session;
    struct connection connection;
    struct transfer request;
    char *names; /* the request's, or NULL */
    struct artifact_upload upload;
    struct buf results; /* for a download of FOLDER_RESULTS */
    bool sends_nothing; /* the download is of an artifact that was never made */
    bool awaits_notice; /* the checkpoint has arrived, but the notice that announces it has not */
    char *advice;       /* for the user, or NULL */
    bool failed;
    struct error failure;
};

struct artifact_transfers *artifact_transfers_new(struct event_loop *loop, struct loaded_run *run,
                                                  struct artifact_store *artifacts,
                                                  struct state_saver *state_saver)
{
    struct artifact_transfers *transfers = xmalloc(sizeof(*transfers));
    *transfers = (struct artifact_transfers){ loop, run, artifacts, .state_saver = state_saver };
    return transfers;
}

void artifact_transfers_free(struct artifact_transfers *transfers)
{
    if (transfers)
        free(transfers->jobs);
    free(transfers);
}

static int move_artifact(struct transfer_job *job, struct error *err)
{
    const struct transfer *request = &job->request;
    struct message ready = { .type = MESSAGE_TRANSFER, .transfer = *request };
    if (connection_send(&job->connection, &ready, err) < 0)
        return -1;
    if (request->upload)
        return artifact_session_receive(job->session, &job->connection, job->upload, &job->advice,
                                        err);
    if (request->folder.kind == FOLDER_RESULTS)
        return results_file_send(&job->results, &job->connection, err);
    struct artifact_download download = { .id = request->folder,
                                          .is_for_user = !request->worker && !job->names,
                                          .names = job->names,
                                          .names_only = request->names_only,
                                          .skip_entries = request->base };
    return job->sends_nothing
               ? 0
               : artifact_session_send(job->session, &job->connection, download, err);
}

/* The request's texts point into a buffer of its connection. */
static void keep_request(struct transfer_job *job, const struct transfer *request)
{
    xstrset(&job->names, request->names && *request->names ? request->names : NULL);
    job->request = *request;
    job->request.token = job->request.names = NULL;
}

/* Ends a download, and receives the request for the next. */
static int receive_next_request(struct transfer_job *job, struct error *err)
{
    struct message done = message_reply(NULL);
    if (connection_send(&job->connection, &done, err) < 0 ||
        connection_expect(&job->connection, MESSAGE_TRANSFER, err) < 0)
        return -1;
    const struct transfer *next = &job->connection.message.transfer;
    if (next->upload || next->folder.kind == FOLDER_PROGRAM || next->folder.kind == FOLDER_RESULTS)
        return error_set(err, ERR_INVALID, "a message arrived out of turn");
    keep_request(job, next);
    job->sends_nothing = false;
    return 0;
}

static void move_in_thread(void *context)
{
    struct transfer_job *job = context;
    struct error *err = &job->failure;
    job->failed = move_artifact(job, err) < 0;
    while (!job->failed && !job->request.upload && job->request.more)
        job->failed = receive_next_request(job, err) < 0 || move_artifact(job, err) < 0;
}

static void reply_in_thread(void *context)
{
    struct transfer_job *job = context;
    struct message reply = message_reply(job->failed ? &job->failure : NULL);
    struct error peer_left;
    if (connection_send(&job->connection, &reply, &peer_left) < 0)
        job->failed = true;
}

static void job_free(void *context)
{
    struct transfer_job *job = context;
    struct artifact_transfers *transfers = job->transfers;
    for (size_t i = transfers->count; i-- > 0;)
        if (transfers->jobs[i] == job)
            transfers->jobs[i] = transfers->jobs[--transfers->count];
    if (job->request.upload && job->request.more && !job->failed)
        peer_set_take_back(job->peers, &job->connection);
    connection_close(&job->connection);
    artifact_session_free(job->session);
    free(job->names);
    buf_free(&job->results);
    free(job->advice);
    free(job);
}

static void finish(void *context, const struct error *failure)
{
    struct transfer_job *job = context;
    if (failure) {
        job->failed = true;
        job->failure = *failure;
    }
    thread_pool_run(job->transfers->loop->threads, reply_in_thread, job_free, job);
}

static bool is_from_current_attempt(const struct engine *engine, const struct transfer *request)
{
    struct attempt_id id = { request->folder.task, request->attempt };
    return engine_current_task(engine, request->worker, id) != NULL;
}

/* If the store cannot tell, the artifact counts as recorded. */
static bool is_recorded(struct artifact_transfers *transfers, struct folder_id id)
{
    const struct engine *engine = &transfers->run->engine;
    AUTO(task_record_free) struct task_record task = { 0 };
    struct error err;
    state_saver_save(transfers->state_saver);
    if (store_get(transfers->run->store, QUERY_TASK, id.task, &task, &err) < 0)
        return err.kind != ERR_NOT_FOUND;
    if (id.kind == FOLDER_CHECKPOINT)
        return (id.number == task.latest.id || id.number == task.previous.id) &&
               !chain_has_passed(engine, &task);
    if (id.kind == FOLDER_ITEMS)
        return id.number == engine->run.batch.listed;
    return id.number == task.output || (task.state == TASK_RUNNING && id.number == task.attempts);
}

static int refuse_stale(struct error *err)
{
    return error_set(err, ERR_CONFLICT, "the attempt is no longer the current one");
}

static void accept_or_refuse(struct transfer_job *job)
{
    struct artifact_transfers *transfers = job->transfers;
    struct engine *engine = &transfers->run->engine;
    const struct transfer *request = &job->request;
    bool is_checkpoint = request->folder.kind == FOLDER_CHECKPOINT;
    job->awaits_notice =
        is_checkpoint && transfers->run->backend && worker_events_awaits_notice(engine, request);
    if (job->awaits_notice)
        return;
    if (is_checkpoint
            ? worker_events_checkpoint(engine, request, event_loop_now_ms(transfers->loop))
            : is_from_current_attempt(engine, request)) {
        state_saver_after_sync(transfers->state_saver, finish, job);
        return;
    }
    if (!is_recorded(transfers, request->folder))
        artifact_store_discard(transfers->artifacts, request->folder);
    job->failed = refuse_stale(&job->failure) < 0;
    finish(job, NULL);
}

/* The file records that the user has had the advice, also for later coordinators. */
static void advise_once(struct artifact_transfers *transfers, const char *advice)
{
    AUTO_FREE char *path = run_paths_path(transfers->run->dir, RUN_PATHS_REPETITION_WARNED);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        engine_notice(&transfers->run->engine, event_loop_now_ms(transfers->loop), "%s", advice);
}

static void halt_for_lack_of_space(struct artifact_transfers *transfers, enum folder_kind kind,
                                   const struct error *cause)
{
    const char *volume = artifact_store_volume_name(transfers->artifacts, kind);
    if (!volume) {
        loaded_run_halt(transfers->run, cause);
        return;
    }
    AUTO_FREE char *reason =
        xasprintf("the volume %s is full: %s; make room on it", volume, cause->message);
    engine_halt(&transfers->run->engine, RUN_STOPPED, reason, STOP_GRACE_MS);
}

static void on_moved(void *context)
{
    struct transfer_job *job = context;
    const struct transfer *request = &job->request;
    bool is_from_attempt = request->upload && request->folder.kind != FOLDER_SNAPSHOT;
    if (job->advice)
        advise_once(job->transfers, job->advice);
    if (is_from_attempt && job->failed && job->failure.kind == ERR_NO_SPACE)
        halt_for_lack_of_space(job->transfers, request->folder.kind, &job->failure);
    if (is_from_attempt && !job->failed)
        accept_or_refuse(job);
    else
        finish(job, NULL);
}

void artifact_transfers_step(struct artifact_transfers *transfers)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (transfers->jobs[i]->awaits_notice)
            accept_or_refuse(transfers->jobs[i]);
}

static int check_request(const struct engine *engine, const struct transfer *request,
                         struct error *err)
{
    if (request->folder.kind == FOLDER_PROGRAM)
        return error_set(err, ERR_CONFLICT, "the coordinator is running already");
    if (request->folder.kind == FOLDER_RESULTS)
        return !request->upload && is_from_current_attempt(engine, request) ? 0 : refuse_stale(err);
    if (!request->upload)
        return 0;
    if (request->folder.kind != FOLDER_SNAPSHOT)
        return is_from_current_attempt(engine, request) ? 0 : refuse_stale(err);
    if (request->folder.number != engine->run.revision + 1)
        return error_set(err, ERR_CONFLICT, "the run was updated meanwhile; try again");
    return 0;
}

/* Also changes the request into the answer that the sender gets. */
static struct artifact_upload plan_upload(struct engine *engine, struct transfer *request,
                                          int64_t now_ms)
{
    if (request->folder.kind == FOLDER_CHECKPOINT)
        worker_events_checkpoint_started(engine, request, now_ms);
    const struct task *task = engine_task(engine, request->folder.task);
    if (!task || !appended_files_are_stale(task, request->appended))
        request->appended = APPENDED_NONE;
    if (!task || (request->base != task->row.latest.id && request->base != task->row.previous.id))
        request->base = 0;
    bool is_output = task && request->folder.kind == FOLDER_OUTPUT;
    return (struct artifact_upload){
        .id = request->folder,
        .base_checkpoint = request->base,
        .drops_set_aside = is_output && skipped_reports_started_over(task),
        .deduplicates = is_output && !task_is_auxiliary(&task->row) && engine->rules.spec->isolate,
    };
}

static bool is_missing_prepare_output(struct artifact_transfers *transfers, struct folder_id id)
{
    return transfers->run->store && id.kind == FOLDER_OUTPUT && id.task == PREPARE_TASK &&
           !is_recorded(transfers, id);
}

void artifact_transfers_serve(struct artifact_transfers *transfers, struct peer *peer,
                              const struct transfer *request)
{
    struct engine *engine = &transfers->run->engine;
    struct error err;
    struct buf results = { 0 };
    if (check_request(engine, request, &err) < 0 ||
        (request->folder.kind == FOLDER_RESULTS &&
         results_file_make(transfers->run, &results, &err) < 0)) {
        buf_free(&results);
        peer_send_reply(peer, &err);
        peer_close(peer);
        return;
    }
    struct transfer_job *job = xmalloc(sizeof(*job));
    *job = (struct transfer_job){
        .transfers = transfers,
        .peers = peer->set,
        .session = artifact_session_new(transfers->artifacts, request->upload),
        .connection = peer_detach(peer),
        .results = results,
    };
    keep_request(job, request);
    if (request->upload)
        job->upload = plan_upload(engine, &job->request, event_loop_now_ms(transfers->loop));
    else
        job->sends_nothing = is_missing_prepare_output(transfers, request->folder);
    connection_set_timeout(&job->connection, TRANSFER_TIMEOUT_MS);
    PUSH(transfers->jobs, transfers->count, job);
    thread_pool_run(transfers->loop->threads, move_in_thread, on_moved, job);
}

size_t artifact_transfers_count(const struct artifact_transfers *transfers)
{
    return transfers->count;
}

void artifact_transfers_interrupt(struct artifact_transfers *transfers)
{
    for (size_t i = 0; i < transfers->count; i++)
        connection_interrupt(&transfers->jobs[i]->connection);
}

static int remove_unrecorded(struct artifact_transfers *transfers, enum folder_kind kind,
                             struct error *err)
{
    AUTO_FREE struct folder_id *ids = NULL;
    size_t count;
    if (artifact_store_list(transfers->artifacts, kind, &ids, &count, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (is_recorded(transfers, ids[i]))
            continue;
        /* The commit that dropped it from the record may not have reached the disk yet. */
        if (store_sync(transfers->run->store, err) < 0 ||
            artifact_store_remove(transfers->artifacts, ids[i], err) < 0)
            return -1;
    }
    return 0;
}

int artifact_transfers_remove_unrecorded(struct artifact_transfers *transfers, struct error *err)
{
    if (remove_unrecorded(transfers, FOLDER_CHECKPOINT, err) < 0)
        return -1;
    return remove_unrecorded(transfers, FOLDER_OUTPUT, err);
}
