#include "platform/kubernetes/reconcile/informers.h"

#include "platform/kubernetes/api/watch.h"
#include "platform/kubernetes/reconcile/service_cache.h"

#define MOST_INFORMERS 5

struct informer {
    struct worker_cache *cache;
    const struct kube_kind *kind;
    bool for_fleet;
    struct kube_watch *watch;
};

struct informers {
    struct informer all[MOST_INFORMERS];
};

static void on_list(void *context, json_t *objects)
{
    struct informer *informer = context;
    WITH_CACHE(informer->cache);
    if (informer->for_fleet)
        fleet_note_all(informer->cache, informer->kind, objects, clock_steady_ms());
    else
        worker_cache_note_all(informer->cache, informer->kind, objects);
}

static void on_change(void *context, json_t *object, bool deleted)
{
    struct informer *informer = context;
    WITH_CACHE(informer->cache);
    if (informer->for_fleet)
        fleet_note(informer->cache, informer->kind, object, deleted, clock_steady_ms());
    else
        worker_cache_note(informer->cache, informer->kind, object, deleted);
}

static void on_trouble(void *context, const struct error *trouble)
{
    struct informer *informer = context;
    struct error explained = trouble ? *trouble : (struct error){ 0 };
    diagnose_refusal(&explained);
    WITH_CACHE(informer->cache);
    xstrset(&informer->cache->trouble, trouble ? explained.message : NULL);
}

int informers_post(struct worker_cache *cache, struct kube *kube, const struct cluster_run *run,
                   struct informers **out, struct error *err)
{
    AUTO_FREE char *workers = names_selector(run, PART_WORKER);
    AUTO_FREE char *replicas = names_selector(run, PART_REPLICA);
    AUTO_FREE char *name = names_replicas(run);

    /* The Role lets it watch these two only by name. */
    AUTO_FREE char *deployment = xasprintf("metadata.name=%s", name);
    AUTO_FREE char *service = xasprintf("metadata.name=%s", run->name);
    const struct {
        const struct kube_kind *kind;
        struct kube_selector filter;
        bool for_fleet;
    } posts[MOST_INFORMERS] = {
        { &kube_jobs, { workers, NULL }, false },
        { &kube_pods, { workers, NULL }, false },
        { &kube_pods, { replicas, NULL }, true },
        { &kube_deployments, { NULL, deployment }, true },
        { &kube_services, { replicas, service }, true },
    };
    AUTO(informers_recall) struct informers *informers = xcalloc(1, sizeof(*informers));
    for (size_t i = 0; i < MOST_INFORMERS; i++) {
        if (posts[i].for_fleet && !cache->fleet.spec)
            continue;
        struct informer *informer = &informers->all[i];
        *informer = (struct informer){ cache, posts[i].kind, posts[i].for_fleet, NULL };
        struct kube_watcher watcher = { on_list, on_change, on_trouble, informer };
        if (kube_watch_start(kube, informer->kind, posts[i].filter, &watcher, &informer->watch,
                             err) < 0)
            return -1;
    }
    *out = STEAL(informers);
    return 0;
}

void informers_recall(struct informers *informers)
{
    for (size_t i = 0; i < MOST_INFORMERS; i++)
        kube_watch_stop(informers->all[i].watch);
    free(informers);
}
