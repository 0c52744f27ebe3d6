#include "coordinator/lifecycle.h"

#include "base/test_override.h"
#include "coordinator/api/prometheus_server.h"
#include "coordinator/feeds/feed.h"
#include "coordinator/image_digests.h"
#include "coordinator/quota_sync.h"
#include "coordinator/replica_sync.h"
#include "coordinator/suggest_async.h"
#include "engine/metrics/rescore.h"
#include "engine/schedule.h"
#include "engine/worker_events.h"
#include "spec/workload_traits.h"

#define SILENCE_MS (30 * SECOND_MS)
#define GPU_IDLE_MS (10 * MINUTE_MS)
#define MEASURE_MS (30 * SECOND_MS)
#define ROLLOUT_MS (10 * MINUTE_MS)
#define STALL_MS (WIRE_HEARTBEAT_MS + SECOND_MS)

struct lifecycle {
    struct lifecycle_parts parts;
    struct suggest_async suggester;
    struct revision *started;             /* held, since the backend and the feed borrow its spec */
    struct feed *feed;                    /* NULL unless it drives a queue */
    struct prometheus_server *prometheus; /* or NULL */
    int64_t stepped_ms;
    int64_t wake_ms;
    int64_t force_stop_ms;
    int64_t discover_ms;
};

struct lifecycle *lifecycle_new(struct lifecycle_parts parts)
{
    struct lifecycle *lifecycle = xmalloc(sizeof(*lifecycle));
    *lifecycle = (struct lifecycle){ parts, .suggester = { .loop = parts.loop, .run = parts.run } };
    return lifecycle;
}

void lifecycle_free(struct lifecycle *lifecycle)
{
    free(lifecycle);
}

int lifecycle_serve_metrics(struct lifecycle *lifecycle, int port, struct error *err)
{
    struct loaded_run *run = lifecycle->parts.run;
    struct prometheus_server *server = NULL;
    if (port == run->prometheus_port)
        return 0;
    if (port && prometheus_server_new(lifecycle->parts.loop, run, port, &server, err) < 0)
        return -1;
    prometheus_server_free(lifecycle->prometheus);
    lifecycle->prometheus = server;
    run->prometheus_port = port;
    return 0;
}

static void apply_backend(struct lifecycle *lifecycle)
{
    struct backend *backend = lifecycle->parts.run->backend;
    struct engine *engine = &lifecycle->parts.run->engine;
    struct engine_rules *rules = &engine->rules;
    artifact_store_set_limit(lifecycle->parts.artifacts, backend->storage_bytes);
    rules->default_workers = backend->capacity.default_workers;
    rules->max_workers = backend->capacity.max_workers;
    rules->slots = backend->slots;
    rules->memory_bytes = backend->worker_memory_bytes;
    rules->makes_replicas =
        backend->makes_replicas && workload_of(rules->spec->kind)->serves_traffic;
    rules->silence_ms = test_override_int("SILENCE_MS", SILENCE_MS);
    rules->gpu_idle_ms = test_override_int("GPU_IDLE_MS", GPU_IDLE_MS);
    rules->stall_floor_ms = test_override_int("STALL_MS", STALL_FLOOR_MS);
    rules->measure_ms = test_override_int("MEASURE_MS", MEASURE_MS);
    rules->rollout_ms = test_override_int("ROLLOUT_MS", ROLLOUT_MS);
    rules->gang_start_timeout_ms = test_override_int("GATHER_MS", backend->gang_start_timeout_ms);
    if (engine->worker_count == 0)
        backend->ops->clean_up(backend);
    for (size_t i = 0; i < engine->worker_count; i++) {
        engine->workers[i]->adopted = true;
        backend->ops->adopt(backend, &engine->workers[i]->row);
    }
    dispatcher_observe_soon(lifecycle->parts.dispatcher);
}

/* Any workers go on by themselves. */
static void stop_driving(struct lifecycle *lifecycle)
{
    struct loaded_run *run = lifecycle->parts.run;
    agent_server_stop(lifecycle->parts.agent_server);
    prometheus_server_free(STEAL(lifecycle->prometheus));
    run->prometheus_port = 0;
    feed_free(STEAL(lifecycle->feed));
    strlist_free(&run->environment);
    backend_free(STEAL(run->backend));
    revision_free(STEAL(lifecycle->started));
    run->version++;
}

/* A run must be able to stop whatever the state of its volume or its metrics port. */
static int acquire_resources(struct lifecycle *lifecycle, struct error *err)
{
    const struct lifecycle_parts *parts = &lifecycle->parts;
    const struct engine *engine = &parts->run->engine;
    if ((artifact_store_prepare(parts->artifacts, err) < 0 && !engine_is_halting(engine)) ||
        artifact_transfers_remove_unrecorded(parts->transfers, err) < 0 ||
        loaded_run_reserve_space(parts->run, err) < 0 ||
        (!engine_is_halting(engine) &&
         lifecycle_serve_metrics(lifecycle, engine->rules.spec->prometheus_port, err) < 0))
        return -1;
    return agent_server_listen(parts->agent_server, err);
}

int lifecycle_start(struct lifecycle *lifecycle, struct backend *backend,
                    const struct strlist *environment, struct error *err)
{
    const struct lifecycle_parts *parts = &lifecycle->parts;
    struct loaded_run *run = parts->run;
    run->backend = backend;
    lifecycle->started = run->revision;
    run->revision->holders++;
    if (acquire_resources(lifecycle, err) < 0) {
        stop_driving(lifecycle);
        return -1;
    }
    status_file_clear(parts->status_file);
    strlist_add_all(&run->environment, environment);
    apply_backend(lifecycle);
    lifecycle->stepped_ms = event_loop_now_ms(parts->loop);
    lifecycle->force_stop_ms = NEVER_MS;
    lifecycle->feed = feed_new((struct feed_config){ parts->loop, run, parts->artifacts,
                                                     parts->state_saver, parts->status_file });
    worker_events_takeover(&run->engine, lifecycle->stepped_ms);
    return 0;
}

void lifecycle_replace_backend(struct lifecycle *lifecycle, struct backend *backend,
                               const struct strlist *environment)
{
    struct loaded_run *run = lifecycle->parts.run;
    backend_free(run->backend);
    run->backend = backend;
    /* Old replicas may need variables that the new environment lacks. */
    for (size_t i = 0; i < environment->len; i++)
        strlist_putenv(&run->environment, environment->items[i]);
    apply_backend(lifecycle);
    worker_events_backend_swapped(&run->engine);
}

static void on_end_synced(void *context, const struct error *failure)
{
    struct lifecycle *lifecycle = context;
    lifecycle->parts.run->is_ending = false;
    stop_driving(lifecycle);
    if (!failure)
        status_file_write(lifecycle->parts.status_file);
}

void lifecycle_renew_stored_status(struct lifecycle *lifecycle)
{
    const struct loaded_run *run = lifecycle->parts.run;
    if (!run->backend && !engine_is_active(&run->engine))
        status_file_write(lifecycle->parts.status_file);
}

/* Steps come at least once a heartbeat. A longer gap means that this process was frozen or held up,
 * so the workers are not to blame for being silent in that time. */
static int64_t allow_for_own_stall(struct lifecycle *lifecycle, int64_t now_ms)
{
    struct engine *engine = &lifecycle->parts.run->engine;
    if (now_ms - lifecycle->stepped_ms > STALL_MS)
        for (size_t i = 0; i < engine->worker_count; i++)
            engine->workers[i]->last_message_ms = now_ms;
    lifecycle->stepped_ms = now_ms;
    return now_ms + WIRE_HEARTBEAT_MS;
}

void lifecycle_force_stop_at(struct lifecycle *lifecycle, int64_t deadline_ms)
{
    lifecycle->force_stop_ms = MIN(lifecycle->force_stop_ms, deadline_ms);
}

/* In a stop without a grace period, the engine kills every worker that is not connected. */
static int64_t force_stop_if_due(struct lifecycle *lifecycle, int64_t now_ms)
{
    if (now_ms >= lifecycle->force_stop_ms) {
        agent_server_disconnect_all(lifecycle->parts.agent_server);
        lifecycle->force_stop_ms = NEVER_MS;
    }
    return lifecycle->force_stop_ms;
}

static bool is_stepping(const struct loaded_run *run)
{
    return run->backend && !run->is_ending;
}

static void relay_backend_notices(struct loaded_run *run, int64_t now_ms)
{
    struct backend *backend = run->backend;
    for (char *text; backend->ops->take_notice && (text = backend->ops->take_notice(backend));) {
        engine_notice(&run->engine, now_ms, "%s", text);
        free(text);
    }
}

void lifecycle_step(struct lifecycle *lifecycle, int64_t now_ms)
{
    const struct lifecycle_parts *parts = &lifecycle->parts;
    struct loaded_run *run = parts->run;
    struct engine *engine = &run->engine;
    if (!is_stepping(run))
        return;
    struct error err;
    int64_t stall_ms = allow_for_own_stall(lifecycle, now_ms);
    int64_t force_ms = force_stop_if_due(lifecycle, now_ms);
    lifecycle->discover_ms =
        replica_sync_discover(run, parts->dispatcher, lifecycle->discover_ms, now_ms);
    dispatcher_observe(parts->dispatcher, now_ms);
    relay_backend_notices(run, now_ms);
    if (image_digests_record(run, &err) < 0 || rescore_if_due(engine, run->store, &err) < 0 ||
        persist_refill(engine, run->store, now_ms, &err) < 0)
        loaded_run_halt(run, &err);
    int64_t feed_ms = feed_step(lifecycle->feed, now_ms);
    quota_sync_observe(run);
    replica_sync_observe_traffic(run, parts->loop->events, now_ms);
    int64_t schedule_ms = schedule_run(engine, now_ms);
    int64_t quota_ms = quota_sync_publish(run, now_ms);
    replica_sync_publish(run);
    suggest_async_step(&lifecycle->suggester, now_ms);
    if (!engine_is_active(engine)) {
        run->backend->ops->clean_up(run->backend);
        loaded_run_release_space(run);
        run->is_ending = true;
        state_saver_after_sync(parts->state_saver, on_end_synced, lifecycle);
    }
    lifecycle->wake_ms = MIN(MIN(MIN(stall_ms, force_ms), MIN(lifecycle->discover_ms, quota_ms)),
                             MIN(feed_ms, schedule_ms));
}

int64_t lifecycle_wake_ms(const struct lifecycle *lifecycle)
{
    return is_stepping(lifecycle->parts.run)
               ? MIN(lifecycle->wake_ms, dispatcher_wake_ms(lifecycle->parts.dispatcher))
               : NEVER_MS;
}
