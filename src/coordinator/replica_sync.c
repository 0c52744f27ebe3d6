#include "coordinator/replica_sync.h"

#include "base/text.h"
#include "engine/service/replica_tasks.h"
#include "engine/service/sleep.h"
#include "engine/sharing/quota_sharing.h"
#include "engine/worker_events.h"
#include "spec/workload_traits.h"

#define DISCOVER_EVERY_MS 500

static void adopt_new_replicas(struct loaded_run *run, struct dispatcher *dispatcher)
{
    struct backend *backend = run->backend;
    for (struct new_replica found; backend->ops->discover(backend, &found);) {
        struct worker *worker =
            worker_events_worker_found(&run->engine, found.handle, found.revision);
        backend->ops->adopt(backend, &worker->row);
        dispatcher_observe_soon(dispatcher);
    }
}

int64_t replica_sync_discover(struct loaded_run *run, struct dispatcher *dispatcher, int64_t due_ms,
                              int64_t now_ms)
{
    if (!workload_of(run->revision->spec->kind)->serves_traffic)
        return NEVER_MS;
    if (now_ms < due_ms)
        return due_ms;
    adopt_new_replicas(run, dispatcher);
    return now_ms + DISCOVER_EVERY_MS;
}

int64_t replica_sync_identify(struct loaded_run *run, struct dispatcher *dispatcher,
                              const char *handle)
{
    const struct engine *engine = &run->engine;
    if (!workload_of(run->revision->spec->kind)->serves_traffic || run->is_ending)
        return 0;
    adopt_new_replicas(run, dispatcher);
    for (size_t i = 0; i < engine->worker_count; i++)
        if (text_equal(engine->workers[i]->row.handle, handle))
            return engine->workers[i]->row.id;
    return 0;
}

void replica_sync_observe_traffic(struct loaded_run *run, struct event_base *events, int64_t now_ms)
{
    struct backend *backend = run->backend;
    if (spec_may_sleep(run->revision->spec))
        sleep_on_traffic(&run->engine, backend->ops->observe_traffic(backend, events), now_ms);
}

void replica_sync_publish(struct loaded_run *run)
{
    const struct engine *engine = &run->engine;
    if (!workload_of(run->revision->spec->kind)->serves_traffic)
        return;
    bool diverts = sleep_diverts(engine);
    AUTO_FREE struct replica_info *workers = xcalloc(engine->worker_count + 1, sizeof(*workers));
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        bool takes_traffic = replica_tasks_is_ready(worker) && !diverts;
        workers[i] =
            (struct replica_info){ worker->row.id, takes_traffic ? (int)worker->row.port : 0,
                                   worker->replica.is_surplus };
    }
    bool is_serving = engine_is_active(engine) && !engine_is_halting(engine);
    int64_t replicas = quota_sharing_limit_replicas(engine, engine_parallel(engine));
    struct desired_replicas desired = { .replicas = is_serving ? replicas : 0,
                                        .workers = workers,
                                        .worker_count = engine->worker_count,
                                        .is_serving = is_serving,
                                        .diverts = diverts,
                                        .has_served = engine->run.service.served_revision != 0,
                                        .is_idle = engine->sleep.is_idle };
    run->backend->ops->set_replicas(run->backend, &desired);
}
