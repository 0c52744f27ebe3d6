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
#include "coordinator/rendered_run_update.h"
#include "platform/fd_budget.h"
#include "store/run_paths.h"

#define LOCK_RETRY_MS 100

/* How long a supervised coordinator stays for the next client. */
#define IDLE_MS (5 * MINUTE_MS)

/* The client that had a supervised coordinator started connects within this time. */
#define FIRST_CLIENT_MS MINUTE_MS

#define TAKEOVER "the coordinator was lost, and a new one has taken over"

/* Owns the parts. Each part borrows only from those above it. */
struct coordinator {
    struct event_loop loop;
    struct loaded_run run;
    struct peer_set agents;
    struct artifact_store *artifacts;
    struct status_file *status_file;
    struct dispatcher *dispatcher;
    struct state_saver *state_saver;
    struct artifact_transfers *transfers;
    struct exec_relay *exec_relay;
    struct agent_server *agent_server;
    struct lifecycle *lifecycle;
    struct control_api *api;
    struct manifest_update manifest_update;
    struct usage_history usage_history;

    int lock_fd;
    bool was_in_use;   /* at the last step, it drove the run or had a client */
    int64_t in_use_ms; /* when that was last so */
};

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

static void create_parts(struct coordinator *self, struct coordinator_host *host)
{
    struct event_loop *loop = &self->loop;
    struct loaded_run *run = &self->run;
    loaded_run_init(run, host);
    self->agents.loop = loop;
    self->artifacts = artifact_store_new(loop, run);
    self->status_file = status_file_new(loop, run);
    self->dispatcher = dispatcher_new(loop, run, &self->agents, self->artifacts);
    self->state_saver = state_saver_new(loop, run, self->dispatcher);
    self->transfers = artifact_transfers_new(loop, run, self->artifacts, self->state_saver);
    self->exec_relay = exec_relay_new(run, &self->agents);
    self->agent_server =
        agent_server_new(&self->agents, run, self->dispatcher, self->transfers, self->exec_relay);
    self->lifecycle = lifecycle_new(
        (struct lifecycle_parts){ loop, run, self->artifacts, self->transfers, self->dispatcher,
                                  self->state_saver, self->agent_server, self->status_file });
    self->api = control_api_new(loop, run, self->lifecycle, self->state_saver, self->transfers,
                                self->exec_relay);
    self->manifest_update = (struct manifest_update){ loop, run, self->lifecycle, self->artifacts,
                                                      .status_file = self->status_file };
}

/* Clients are disconnected last, so that they find the run's files closed. */
static void free_parts(struct coordinator *self)
{
    control_api_stop_listening(self->api);
    loaded_run_close(&self->run);
    fd_close(&self->lock_fd);
    control_api_free(self->api);
    lifecycle_free(self->lifecycle);
    agent_server_free(self->agent_server);
    exec_relay_free(self->exec_relay);
    artifact_transfers_free(self->transfers);
    state_saver_free(self->state_saver);
    dispatcher_free(self->dispatcher);
    status_file_free(self->status_file);
    artifact_store_free(self->artifacts);
    peer_set_free(&self->agents);
    event_loop_close(&self->loop);
}

/* A supervised coordinator's predecessor may hold the lock for a while yet. Otherwise the lock's
 * holder serves the client. */
static int take_lock(struct coordinator *self, struct error *err)
{
    while (run_paths_lock(self->run.dir, &self->lock_fd, err) < 0) {
        if (!self->run.host->is_supervised || err->kind != ERR_TRANSIENT)
            return -1;
        clock_sleep_ms(LOCK_RETRY_MS);
    }
    return 0;
}

/* A supervised coordinator stays up, to tell its clients of the damage and so that its files can be
 * copied. */
static int stay_if_damaged(struct coordinator *self, struct error *err)
{
    const struct coordinator_host *host = self->run.host;
    if (err->kind != ERR_DAMAGED)
        return -1;
    if (!host->is_supervised) {
        status_file_clear_damaged(self->status_file);
        return -1;
    }
    self->run.damage = xasprintf("in %s, %s", host->location, err->message);
    fprintf(stderr, "drover: %s\n", self->run.damage);
    if (host->ops->publish_damage(host, self->run.damage, err) < 0)
        fprintf(stderr, "drover: %s\n", err->message);
    return 0;
}

static int open_run(struct coordinator *self, struct error *err)
{
    if (take_lock(self, err) < 0 ||
        (loaded_run_load(&self->run, err) < 0 && stay_if_damaged(self, err) < 0))
        return -1;
    if (self->run.host->refusal)
        xstrset(&self->run.damage, self->run.host->refusal);
    return control_api_listen(self->api, self->run.host->control_address, err);
}

/* Event handlers only change the engine's state. All that follows from a batch of events happens
 * here, once. Returns when it next needs a call. */
static int64_t step(struct coordinator *self)
{
    int64_t now_ms = event_loop_now_ms(&self->loop);
    manifest_update_step(&self->manifest_update);
    lifecycle_step(self->lifecycle, now_ms);
    artifact_transfers_step(self->transfers);
    int64_t state_saver_ms = state_saver_step(self->state_saver, now_ms);
    int64_t api_ms = control_api_step(self->api, now_ms);
    int64_t status_file_ms = status_file_step(self->status_file, now_ms);
    usage_history_step(&self->usage_history, &self->run, now_ms);
    int64_t exec_ms = exec_relay_step(self->exec_relay, now_ms);
    int64_t agents_ms = peer_set_flush(&self->agents);

    /* Carrying out an action can lead to further actions. */
    if (self->run.engine.actions.len > 0)
        return now_ms;
    return MIN(MIN(lifecycle_wake_ms(self->lifecycle), state_saver_ms),
               MIN(MIN(api_ms, status_file_ms), MIN(exec_ms, agents_ms)));
}

static bool is_busy(const struct coordinator *self)
{
    return !thread_pool_is_idle(self->loop.threads) || !state_saver_is_idle(self->state_saver) ||
           !status_file_is_published(self->status_file);
}

/* No command can reach a run whose folder was deleted by hand, so nothing else would stop it. The
 * process exits at once, because cleaning up goes by path and the path may be a new run's by now.
 */
static void exit_if_deleted(const struct coordinator *self)
{
    const struct engine *engine = &self->run.engine;
    struct backend *backend = self->run.backend;
    struct stat lock;
    if (!backend || fstat(self->lock_fd, &lock) < 0 || lock.st_nlink > 0)
        return;
    for (size_t i = 0; i < engine->worker_count; i++)
        backend->ops->kill(backend, engine->workers[i]->row.id);
    _exit(1);
}

static void note_use(struct coordinator *self)
{
    bool is_in_use = self->run.backend || control_api_has_clients(self->api);
    if (is_in_use || self->was_in_use)
        self->in_use_ms = event_loop_now_ms(&self->loop);
    self->was_in_use = is_in_use;
}

/* When the coordinator exits, unless a client comes first. */
static int64_t exit_at_ms(const struct coordinator *self)
{
    if (self->run.backend)
        return NEVER_MS;
    if (self->run.must_close)
        return 0;
    if (control_api_has_clients(self->api) || self->run.host->stays_when_idle)
        return NEVER_MS;
    if (!self->run.host->is_supervised)
        return 0;
    return artifact_transfers_count(self->transfers) > 0
               ? NEVER_MS
               : self->in_use_ms + test_override_int("IDLE_MS", IDLE_MS);
}

static void serve(struct coordinator *self)
{
    for (;;) {
        exit_if_deleted(self);
        int64_t wake_ms = step(self);
        note_use(self);
        int64_t exit_ms = exit_at_ms(self);
        bool stays = event_loop_now_ms(&self->loop) < exit_ms;
        if (!stays && !is_busy(self))
            break;
        if (!stays)
            artifact_transfers_interrupt(self->transfers);
        event_loop_run_once(&self->loop, stays ? MIN(wake_ms, exit_ms) : wake_ms);
    }
}

static int run_on_demand(struct coordinator *self, struct error *err)
{
    int result = open_run(self, err);
    control_api_add_first_client(self->api, self->run.host->client_fd, result < 0 ? err : NULL);
    if (result == 0)
        serve(self);
    free_parts(self);
    return 0;
}

/* A run that cannot be taken over stays undriven. The first client that tries is told why. */
static void take_over_run(struct coordinator *self)
{
    struct loaded_run *run = &self->run;
    struct error err;
    if (!run->revision)
        return;
    int64_t now_ms = event_loop_now_ms(&self->loop);
    int64_t away_ms = MAX(now_ms - run->engine.run.accounted_ms, 0);
    while (api_write_call_self(run, self->lifecycle, api_write_recover, NULL,
                               event_loop_now_ms(&self->loop), &err) < 0) {
        fprintf(stderr, "drover: %s\n", err.message);
        if (err.kind != ERR_TRANSIENT)
            break;
        clock_sleep_ms(SECOND_MS);
    }
    if (!run->backend) {
        status_file_write(self->status_file);
        return;
    }
    /* The tasks went on while there was no coordinator. */
    run->engine.run.elapsed_ms += MIN(away_ms, AGENT_RECONNECT_TIMEOUT_MS);
    engine_add_disruption(&run->engine, now_ms, TAKEOVER);
    engine_notice(&run->engine, now_ms, TAKEOVER);
}

static int run_supervised(struct coordinator *self, struct error *err)
{
    const struct coordinator_host *host = self->run.host;
    self->in_use_ms = event_loop_now_ms(&self->loop) + FIRST_CLIENT_MS;
    int result = open_run(self, err);
    if (result == 0 && !self->run.damage) {
        take_over_run(self);
        result = manifest_update_start(&self->manifest_update, err);
    }
    if (result == 0)
        serve(self);
    bool wants_restart = self->run.must_close;
    free_parts(self);
    if (result < 0 || wants_restart || !host->ops->scale_to_zero)
        return result;

    /* It no longer listens, so no client can start the run under a coordinator that is ending. */
    return host->ops->scale_to_zero(host, err);
}

int coordinator_run(const struct coordinator_mode *mode, char **args, struct error *err)
{
    AUTO(coordinator_host_free) struct coordinator_host *host = NULL;
    struct coordinator self = { .lock_fd = -1 };
    if (mode->open_host(args, &host, err) < 0)
        return -1;
    prepare_process();
    if (event_loop_open(&self.loop, err) < 0) {
        event_loop_close(&self.loop);
        return -1;
    }
    create_parts(&self, host);
    return host->is_supervised ? run_supervised(&self, err) : run_on_demand(&self, err);
}
