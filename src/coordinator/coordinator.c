#include "coordinator/coordinator.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/test_override.h"
#include "coordinator/api/api_write.h"
#include "coordinator/api/control_api.h"
#include "coordinator/api/usage_history.h"
#include "coordinator/artifacts/artifact_transfer.h"
#include "coordinator/artifacts/storage_limit.h"
#include "coordinator/durability.h"
#include "coordinator/lifecycle.h"
#include "coordinator/manifest_update.h"
#include "coordinator/status_file.h"
#include "base/thread_pool.h"
#include "engine/metrics/rescore.h"
#include "platform/fd_budget.h"
#include "store/corruption.h"
#include "store/run_paths.h"

#define LOCK_RETRY_MS 100

/* How long a supervised coordinator stays for the next question. */
#define IDLE_MS (5 * MINUTE_MS)

/* The client that has woken a coordinator finds it within this. */
#define WAKER_MS MINUTE_MS

#define TAKEOVER "the coordinator was lost, and a new one has taken over"

static void prepare_process(void)
{
    fd_budget_raise_limit();
    /* Each commit frees a buffer at the top of the heap, which would be given back and faulted in
     * again for every trial. Threads are brief, and need no heaps of their own. */
    mallopt(M_TRIM_THRESHOLD, 4 * MIB);
    mallopt(M_ARENA_MAX, 1);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* A folder without a run in it is no error: one is about to be submitted. */
static int load_run(struct coordinator *coordinator, struct error *err)
{
    struct engine *engine = &coordinator->engine;
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_STORE);
    engine->rules = (struct engine_rules){ .default_workers = 1, .max_workers = SPEC_MAX_PARALLEL };
    if (corruption_check(coordinator->run_dir, err) < 0)
        return -1;
    if (store_open(path, false, &coordinator->store, err) < 0 ||
        persist_load(engine, coordinator->store, err) < 0) {
        if (err->kind != ERR_NOT_FOUND)
            return -1;
        return corruption_run_has_begun(coordinator->run_dir)
                   ? corruption_report(path, "holds no run", err)
                   : 0;
    }
    if (revision_load(coordinator->store, engine->run.revision, &coordinator->revision, err) < 0)
        return -1;
    if (revision_apply(coordinator->revision, engine, coordinator->store, err) < 0)
        return -1;
    return rescore_if_due(engine, coordinator->store, err);
}

/* A supervised coordinator's predecessor may hold the lock for a while yet. Otherwise the lock's
 * holder serves the client. */
static int take_lock(struct coordinator *coordinator, struct error *err)
{
    while (run_paths_lock(coordinator->run_dir, &coordinator->lock_fd, err) < 0) {
        if (!coordinator->host->is_supervised || err->kind != ERR_TRANSIENT)
            return -1;
        clock_sleep_ms(LOCK_RETRY_MS);
    }
    return 0;
}

/* A supervised coordinator stays up, to tell its clients of the damage and so that its files can be
 * copied. */
static int stay_if_damaged(struct coordinator *coordinator, struct error *err)
{
    if (err->kind != ERR_DAMAGED)
        return -1;
    if (!coordinator->host->is_supervised) {
        status_file_withdraw_unloaded(coordinator);
        return -1;
    }
    const struct coordinator_host *host = coordinator->host;
    coordinator->damage = xasprintf("in %s, %s", host->location, err->message);
    fprintf(stderr, "drover: %s\n", coordinator->damage);
    if (host->ops->publish_damage(host, coordinator->damage, err) < 0)
        fprintf(stderr, "drover: %s\n", err->message);
    return 0;
}

static int open_run(struct coordinator *coordinator, struct error *err)
{
    if (take_lock(coordinator, err) < 0 ||
        (load_run(coordinator, err) < 0 && stay_if_damaged(coordinator, err) < 0) ||
        thread_pool_new(coordinator->events, &coordinator->offload, err) < 0)
        return -1;
    AUTO_FREE char *incoming = run_paths_path(coordinator->run_dir, RUN_PATHS_INCOMING);
    fs_discard(incoming);
    return listener_new(coordinator, coordinator->host->control_address, &control_api_handler,
                        &coordinator->control_listener, err);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    (void)argument;
}

static void wait_for_events(struct coordinator *coordinator, struct event *timer, int64_t wake_ms)
{
    int64_t left_ms = MIN(MAX(wake_ms - coordinator_now_ms(coordinator), 0), HOUR_MS);
    evtimer_add(timer, (&(struct timeval){ left_ms / SECOND_MS, left_ms % SECOND_MS * 1000 }));
    event_base_loop(coordinator->events, EVLOOP_ONCE);
}

/* Handlers only change the ledger. All that follows from a batch of them happens here, once. */
static int64_t step(struct coordinator *coordinator)
{
    int64_t now_ms = coordinator_now_ms(coordinator);
    manifest_update_tend(coordinator);
    int64_t drive_ms = lifecycle_step(coordinator, now_ms);
    artifact_transfer_tend(coordinator);
    int64_t durable_ms = durability_tend(coordinator, now_ms);
    int64_t control_ms = control_api_tend(coordinator, now_ms);
    int64_t summary_ms = status_file_tend(coordinator, now_ms);
    usage_history_tend(coordinator, now_ms);
    peers_flush(coordinator);

    /* Carrying out an action can itself bring news. */
    if (coordinator->backend && !coordinator->settling)
        drive_ms = MIN(drive_ms, coordinator->observe_at_ms);
    if (coordinator->engine.actions.len > 0)
        return now_ms;
    return MIN(MIN(drive_ms, durable_ms), MIN(control_ms, summary_ms));
}

static bool is_busy(const struct coordinator *coordinator)
{
    return !thread_pool_is_idle(coordinator->offload) || !durability_is_idle(coordinator) ||
           coordinator->publish_at_ms != NEVER_MS;
}

/* No command can reach a run whose folder was deleted by hand, so nothing else would stop it. It
 * exits on the spot because tidying goes by path, and the path may be a new run's by now. */
static void exit_if_deleted(struct coordinator *coordinator)
{
    struct stat lock;
    if (!coordinator->backend || fstat(coordinator->lock_fd, &lock) < 0 || lock.st_nlink > 0)
        return;
    for (size_t i = 0; i < coordinator->engine.worker_count; i++)
        coordinator->backend->ops->kill(coordinator->backend,
                                        coordinator->engine.workers[i]->row.id);
    _exit(1);
}

/* When a coordinator that is at rest leaves, unless it is asked something first. */
static int64_t leave_at_ms(const struct coordinator *coordinator)
{
    if (coordinator->quitting)
        return 0;
    if (coordinator->peer_count > 0)
        return NEVER_MS;
    if (!coordinator->host->is_supervised)
        return 0;
    return coordinator->transfer_job_count > 0
               ? NEVER_MS
               : coordinator->wanted_ms + test_override_int("IDLE_MS", IDLE_MS);
}

static void serve(struct coordinator *coordinator)
{
    struct event *timer = evtimer_new(coordinator->events, on_timer, NULL);
    for (;;) {
        exit_if_deleted(coordinator);
        int64_t wake_ms = step(coordinator);
        int64_t leave_ms = coordinator->backend ? NEVER_MS : leave_at_ms(coordinator);
        bool wanted = coordinator_now_ms(coordinator) < leave_ms;
        if (!wanted && !is_busy(coordinator))
            break;
        if (!wanted)
            artifact_transfer_abort(coordinator);
        if (coordinator->peer_count > 0)
            connection_close(&coordinator->farewell);
        wait_for_events(coordinator, timer, wanted ? MIN(wake_ms, leave_ms) : wake_ms);
    }
    event_free(timer);
}

static int set_up(struct coordinator *coordinator, struct coordinator_host *host, struct error *err)
{
    prepare_process();
    struct event_base *events = event_base_new();
    if (!events)
        return error_set(err, ERR_SYSTEM, "could not make an event loop");
    *coordinator = (struct coordinator){
        .run_dir = host->run_dir,
        .host = host,
        .storage = storage_limit_new(host->run_dir),
        .lock_fd = -1,
        .events = events,
        .clock_offset_ms = clock_wall_ms() - clock_steady_ms(),
        .version = clock_wall_ms(),
        .wanted_ms = clock_wall_ms(),
        .publish_at_ms = NEVER_MS,
        .farewell = CONNECTION_CLOSED,
    };
    return 0;
}

/* Clients are let go last, so that they find the run's files closed. */
static void take_down(struct coordinator *coordinator)
{
    listener_free(coordinator->control_listener);
    store_close(coordinator->store);
    thread_pool_free(coordinator->offload);
    engine_free(&coordinator->engine);
    revision_free(coordinator->revision);
    storage_limit_free(coordinator->storage);
    free(coordinator->shipments);
    free(coordinator->summary);
    free(coordinator->damage);

    fd_close(&coordinator->lock_fd);
    for (size_t i = 0; i < coordinator->peer_count; i++) {
        struct connection client = peer_detach(coordinator->peers[i]);
        connection_close(&client);
    }
    peers_flush(coordinator);
    connection_close(&coordinator->farewell);
    free(coordinator->peers);
    event_base_free(coordinator->events);
}

static int run_on_demand(struct coordinator *coordinator, struct error *err)
{
    int result = open_run(coordinator, err);
    peer_send_reply(peer_new(coordinator, &control_api_handler, coordinator->host->client_fd),
                    result < 0 ? err : NULL);
    if (result == 0)
        serve(coordinator);
    take_down(coordinator);
    return 0;
}

/* A run that cannot be taken over stays at rest, and tells why to the first client that tries. */
static void pick_up_the_run(struct coordinator *coordinator)
{
    struct error err;
    if (!coordinator->revision)
        return;
    int64_t now_ms = coordinator_now_ms(coordinator);
    int64_t away_ms = MAX(now_ms - coordinator->engine.run.accounted_ms, 0);
    while (api_write_unasked(coordinator, steer_recover, NULL, &err) < 0) {
        fprintf(stderr, "drover: %s\n", err.message);
        if (err.kind != ERR_TRANSIENT)
            break;
        clock_sleep_ms(SECOND_MS);
    }
    if (!coordinator->backend) {
        status_file_leave(coordinator);
        return;
    }
    coordinator->engine.run.elapsed_ms +=
        MIN(away_ms, AGENT_RECONNECT_TIMEOUT_MS); /* Tasks went on. */
    engine_add_disruption(&coordinator->engine, now_ms, TAKEOVER);
    engine_notice(&coordinator->engine, now_ms, TAKEOVER);
}

static int run_supervised(struct coordinator *coordinator, struct error *err)
{
    const struct coordinator_host *host = coordinator->host;
    coordinator->wanted_ms += WAKER_MS;
    int result = open_run(coordinator, err);
    if (result == 0 && !coordinator->damage) {
        pick_up_the_run(coordinator);
        result = manifest_update_take_up(coordinator, err);
    }
    if (result == 0)
        serve(coordinator);
    bool wants_restart = coordinator->quitting;
    take_down(coordinator);
    if (result < 0 || wants_restart || !host->ops->scale_to_zero)
        return result;

    /* It no longer listens, so no client can start the run under a coordinator that is ending. */
    return host->ops->scale_to_zero(host, err);
}

int coordinator_run(const struct coordinator_mode *mode, char **args, struct error *err)
{
    AUTO(coordinator_host_free) struct coordinator_host *host = NULL;
    struct coordinator coordinator;
    if (mode->open_host(args, &host, err) < 0 || set_up(&coordinator, host, err) < 0)
        return -1;
    return host->is_supervised ? run_supervised(&coordinator, err)
                               : run_on_demand(&coordinator, err);
}
