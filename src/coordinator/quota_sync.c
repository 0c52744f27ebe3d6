#include "coordinator/quota_sync.h"

#include "engine/sharing/quota_sharing.h"

#define OBSERVE_EVERY_MS 250

void quota_sync_observe(struct loaded_run *run)
{
    struct backend *backend = run->backend;
    if (backend->ops->observe_quota)
        backend->ops->observe_quota(backend, engine_is_finishing(&run->engine),
                                    &run->engine.sharing.quota);
}

int64_t quota_sync_publish(struct loaded_run *run, int64_t now_ms)
{
    struct backend *backend = run->backend;
    if (backend->ops->request_gpus)
        backend->ops->request_gpus(backend, &run->engine.sharing.request);
    return quota_sharing_is_waiting(&run->engine) ? now_ms + OBSERVE_EVERY_MS : NEVER_MS;
}
