#include "coordinator/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/test_override.h"
#include "coordinator/agent_server.h"
#include "coordinator/api/prometheus_server.h"
#include "coordinator/artifacts/artifact_store.h"
#include "coordinator/artifacts/artifact_transfer.h"
#include "coordinator/artifacts/storage_limit.h"
#include "coordinator/dispatch.h"
#include "coordinator/durability.h"
#include "coordinator/feeds/feed.h"
#include "coordinator/image_digests.h"
#include "coordinator/replica_sync.h"
#include "coordinator/status_file.h"
#include "coordinator/suggest_async.h"
#include "engine/metrics/rescore.h"
#include "engine/schedule.h"
#include "engine/worker_events.h"
#include "spec/workload.h"
#include "store/run_paths.h"

#define SILENCE_MS (30 * SECOND_MS)
#define GPU_IDLE_MS (10 * MINUTE_MS)
#define MEASURE_MS (30 * SECOND_MS)
#define ROLLOUT_MS (10 * MINUTE_MS)
#define STALL_MS (WIRE_HEARTBEAT_MS + SECOND_MS)
#define RESERVE_BYTES (512 * KIB)

static void discard(const struct coordinator *coordinator, const char *name)
{
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, name);
    fs_discard(path);
}

/* A run that is only winding down goes without, as do file systems that cannot set room aside. */
static int make_reserve(const struct coordinator *coordinator, struct error *err)
{
    if (engine_is_halting(&coordinator->engine))
        return 0;
    AUTO_FREE char *path = run_paths_path(coordinator->run_dir, RUN_PATHS_RESERVE);
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if ((fd >= 0 && fallocate(fd, 0, 0, RESERVE_BYTES) == 0) ||
        (errno != ENOSPC && errno != EDQUOT))
        return 0;
    unlink(path);
    return error_set(err, ERR_NO_SPACE, "the disk that holds %s is full; make room, then try again",
                     coordinator->run_dir);
}

static void take_up_backend(struct coordinator *coordinator)
{
    struct backend *backend = coordinator->backend;
    struct engine *engine = &coordinator->engine;
    struct engine_rules *rules = &engine->rules;
    storage_limit_set_limit(coordinator->storage, backend->storage_bytes);
    rules->default_workers = backend->capacity.default_workers;
    rules->max_workers = backend->capacity.max_workers;
    rules->slots = backend->slots;
    rules->memory_bytes = backend->worker_memory_bytes;
    rules->makes_replicas =
        backend->makes_replicas && workload_of(rules->spec->kind)->serves_traffic;
    rules->silence_ms = test_override_int("SILENCE_MS", SILENCE_MS);
    rules->gpu_idle_ms = test_override_int("GPU_IDLE_MS", GPU_IDLE_MS);
    rules->measure_ms = test_override_int("MEASURE_MS", MEASURE_MS);
    rules->rollout_ms = test_override_int("ROLLOUT_MS", ROLLOUT_MS);
    rules->gather_ms = test_override_int("GATHER_MS", backend->gather_ms);
    if (engine->worker_count == 0)
        backend->ops->tidy(backend);
    for (size_t i = 0; i < engine->worker_count; i++) {
        engine->workers[i]->adopted = true;
        backend->ops->adopt(backend, &engine->workers[i]->row);
    }
    dispatch_observe_soon(coordinator);
}

int lifecycle_start(struct coordinator *coordinator, struct backend *backend,
                    const struct strlist *environment, struct error *err)
{
    struct engine *engine = &coordinator->engine;
    coordinator->backend = backend;
    if (artifact_root_prepare(coordinator, err) < 0 ||
        artifact_transfer_drop_leftovers(coordinator, err) < 0 ||
        make_reserve(coordinator, err) < 0 ||
        (!engine_is_halting(engine) &&
         prometheus_server_listen(coordinator, engine->rules.spec->prometheus_port, err) < 0) ||
        listener_new(coordinator, backend->address, &agent_handler, &coordinator->agent_listener,
                     err) < 0) {
        lifecycle_release(coordinator);
        return -1;
    }
    status_file_withdraw(coordinator);
    strlist_add_all(&coordinator->environment, environment);
    take_up_backend(coordinator);
    coordinator->stepped_ms = coordinator_now_ms(coordinator);
    coordinator->force_at_ms = NEVER_MS;
    coordinator->feed = feed_new(coordinator);
    worker_events_takeover(engine, coordinator->stepped_ms);
    return 0;
}

void lifecycle_swap(struct coordinator *coordinator, struct backend *backend,
                    const struct strlist *environment)
{
    backend_free(coordinator->backend);
    coordinator->backend = backend;
    for (size_t i = 0; i < environment->len;
         i++) /* Old replicas may need what the new one lacks. */
        strlist_putenv(&coordinator->environment, environment->items[i]);
    take_up_backend(coordinator);
    worker_events_backend_swapped(&coordinator->engine);
}

static void hang_up_on_agents(struct coordinator *coordinator)
{
    for (size_t i = 0; i < coordinator->peer_count; i++)
        if (coordinator->peers[i]->handler == &agent_handler)
            peer_close(coordinator->peers[i]);
}

void lifecycle_release(struct coordinator *coordinator)
{
    hang_up_on_agents(coordinator);
    listener_free(STEAL(coordinator->agent_listener));
    prometheus_server_close(coordinator);
    feed_free(STEAL(coordinator->feed));
    strlist_free(&coordinator->environment);
    backend_free(STEAL(coordinator->backend));
    coordinator->wanted_ms = coordinator_now_ms(coordinator);
    coordinator->version++;
}

bool lifecycle_is_orphaned(const struct coordinator *coordinator)
{
    return !coordinator->backend && engine_is_active(&coordinator->engine);
}

static void on_settled(struct coordinator *coordinator, void *context, const struct error *failure)
{
    (void)context;
    coordinator->settling = false;
    lifecycle_release(coordinator);
    if (!failure)
        status_file_leave(coordinator);
}

/* Steps come at least once a heartbeat. A longer gap means that this process was frozen or held up,
 * and the silence of that time is not the workers' own. */
static int64_t excuse_stall(struct coordinator *coordinator, int64_t now_ms)
{
    struct engine *engine = &coordinator->engine;
    if (now_ms - coordinator->stepped_ms > STALL_MS)
        for (size_t i = 0; i < engine->worker_count; i++)
            engine->workers[i]->last_message_ms = now_ms;
    coordinator->stepped_ms = now_ms;
    return now_ms + WIRE_HEARTBEAT_MS;
}

/* A stop with no grace kills every worker that is not connected. */
static int64_t enforce_stop(struct coordinator *coordinator, int64_t now_ms)
{
    if (now_ms >= coordinator->force_at_ms) {
        hang_up_on_agents(coordinator);
        coordinator->force_at_ms = NEVER_MS;
    }
    return coordinator->force_at_ms;
}

int64_t lifecycle_step(struct coordinator *coordinator, int64_t now_ms)
{
    struct engine *engine = &coordinator->engine;
    if (!coordinator->backend || coordinator->settling)
        return NEVER_MS;
    struct error err;
    int64_t stall_ms = excuse_stall(coordinator, now_ms);
    int64_t force_ms = enforce_stop(coordinator, now_ms);
    int64_t discover_ms = replica_sync_discover(coordinator, now_ms);
    int64_t observe_ms = MIN(dispatch_observe(coordinator, now_ms), discover_ms);
    if (image_digests_record(coordinator, &err) < 0 ||
        rescore_if_due(engine, coordinator->store, &err) < 0 ||
        persist_refill(engine, coordinator->store, now_ms, &err) < 0)
        durability_halt(coordinator, &err);
    int64_t feed_ms = feed_tend(coordinator->feed, now_ms);
    int64_t schedule_ms = schedule_run(engine, now_ms);
    replica_sync_publish(coordinator);
    suggest_async_if_wanted(coordinator, now_ms);
    if (!engine_is_active(engine)) {
        coordinator->backend->ops->tidy(coordinator->backend);
        discard(coordinator, RUN_PATHS_RESERVE);
        coordinator->settling = true;
        durability_after(coordinator, on_settled, NULL);
    }
    return MIN(MIN(stall_ms, force_ms), MIN(observe_ms, MIN(feed_ms, schedule_ms)));
}
