#include "platform/kubernetes/reconcile/informers.h"

#include "platform/kubernetes/api/watch.h"
#include "platform/kubernetes/reconcile/service_cache.h"

#define MAX_INFORMERS 5

struct informer {
    struct worker_cache *cache;
    const struct kube_kind *kind;
    bool for_service;
    struct kube_watch *watch;
};

struct informers {
    struct informer all[MAX_INFORMERS];
};

static void on_list(void *context, json_t *objects)
{
    struct informer *informer = context;
    WITH_CACHE_LOCKED(informer->cache);
    if (informer->for_service)
        service_cache_replace(informer->cache, informer->kind, objects, clock_steady_ms());
    else
        worker_cache_replace(informer->cache, informer->kind, objects);
}

static void on_change(void *context, json_t *object, bool deleted)
{
    struct informer *informer = context;
    WITH_CACHE_LOCKED(informer->cache);
    if (informer->for_service)
        service_cache_update(informer->cache, informer->kind, object, deleted, clock_steady_ms());
    else
        worker_cache_update(informer->cache, informer->kind, object, deleted);
}

static void on_error(void *context, const struct error *failure)
{
    struct informer *informer = context;
    struct error explained = failure ? *failure : (struct error){ 0 };
    diagnose_denied(&explained);
    WITH_CACHE_LOCKED(informer->cache);
    xstrset(&informer->cache->watch_error, failure ? explained.message : NULL);
}

int informers_start(struct worker_cache *cache, struct kube *kube, const struct cluster_run *run,
                    struct informers **out, struct error *err)
{
    AUTO_FREE char *workers = names_selector(run, PART_WORKER);
    AUTO_FREE char *replicas = names_selector(run, PART_REPLICA);
    AUTO_FREE char *name = names_replicas(run);

    /* The Role allows watching the Deployment and the Service only by name. */
    AUTO_FREE char *deployment_field = xasprintf("metadata.name=%s", name);
    AUTO_FREE char *service_field = xasprintf("metadata.name=%s", run->name);
    const struct {
        const struct kube_kind *kind;
        struct kube_selector selector;
        bool for_service;
    } watches[MAX_INFORMERS] = {
        { &kube_jobs, { workers, NULL }, false },
        { &kube_pods, { workers, NULL }, false },
        { &kube_pods, { replicas, NULL }, true },
        { &kube_deployments, { NULL, deployment_field }, true },
        { &kube_services, { replicas, service_field }, true },
    };
    AUTO(informers_stop) struct informers *informers = xcalloc(1, sizeof(*informers));
    for (size_t i = 0; i < MAX_INFORMERS; i++) {
        if (watches[i].for_service && !cache->service.spec)
            continue;
        struct informer *informer = &informers->all[i];
        *informer = (struct informer){ cache, watches[i].kind, watches[i].for_service, NULL };
        struct kube_watcher watcher = { on_list, on_change, on_error, informer };
        if (kube_watch_start(kube, informer->kind, watches[i].selector, &watcher, &informer->watch,
                             err) < 0)
            return -1;
    }
    *out = STEAL(informers);
    return 0;
}

void informers_stop(struct informers *informers)
{
    for (size_t i = 0; i < MAX_INFORMERS; i++)
        kube_watch_stop(informers->all[i].watch);
    free(informers);
}
