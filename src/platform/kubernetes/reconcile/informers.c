#include "platform/kubernetes/reconcile/informers.h"

#include "platform/kubernetes/api/watch.h"
#include "platform/kubernetes/reconcile/replicas.h"

#define MOST_LOOKOUTS 5

struct lookout {
    struct roster *roster;
    const struct kube_kind *kind;
    bool for_fleet;
    struct kube_watch *watch;
};

struct lookouts {
    struct lookout all[MOST_LOOKOUTS];
};

static void on_list(void *context, json_t *objects)
{
    struct lookout *lookout = context;
    WITH_ROSTER(lookout->roster);
    if (lookout->for_fleet)
        fleet_note_all(lookout->roster, lookout->kind, objects, clock_steady_ms());
    else
        roster_note_all(lookout->roster, lookout->kind, objects);
}

static void on_change(void *context, json_t *object, bool deleted)
{
    struct lookout *lookout = context;
    WITH_ROSTER(lookout->roster);
    if (lookout->for_fleet)
        fleet_note(lookout->roster, lookout->kind, object, deleted, clock_steady_ms());
    else
        roster_note(lookout->roster, lookout->kind, object, deleted);
}

static void on_trouble(void *context, const struct error *trouble)
{
    struct lookout *lookout = context;
    struct error explained = trouble ? *trouble : (struct error){ 0 };
    diagnose_refusal(&explained);
    WITH_ROSTER(lookout->roster);
    xstrset(&lookout->roster->trouble, trouble ? explained.message : NULL);
}

int lookouts_post(struct roster *roster, struct kube *kube, const struct cluster_run *run,
                  struct lookouts **out, struct error *err)
{
    AUTO_FREE char *workers = names_selector(run, PART_WORKER);
    AUTO_FREE char *replicas = names_selector(run, PART_REPLICA);
    AUTO_FREE char *name = names_replicas(run);

    /* The Role lets it watch these two only by name. */
    AUTO_FREE char *deployment = xasprintf("metadata.name=%s", name);
    AUTO_FREE char *service = xasprintf("metadata.name=%s", run->name);
    const struct {
        const struct kube_kind *kind;
        struct kube_filter filter;
        bool for_fleet;
    } posts[MOST_LOOKOUTS] = {
        { &kube_jobs, { workers, NULL }, false },
        { &kube_pods, { workers, NULL }, false },
        { &kube_pods, { replicas, NULL }, true },
        { &kube_deployments, { NULL, deployment }, true },
        { &kube_services, { replicas, service }, true },
    };
    AUTO(lookouts_recall) struct lookouts *lookouts = xcalloc(1, sizeof(*lookouts));
    for (size_t i = 0; i < MOST_LOOKOUTS; i++) {
        if (posts[i].for_fleet && !roster->fleet.spec)
            continue;
        struct lookout *lookout = &lookouts->all[i];
        *lookout = (struct lookout){ roster, posts[i].kind, posts[i].for_fleet, NULL };
        struct kube_watcher watcher = { on_list, on_change, on_trouble, lookout };
        if (kube_watch_start(kube, lookout->kind, posts[i].filter, &watcher, &lookout->watch, err) <
            0)
            return -1;
    }
    *out = STEAL(lookouts);
    return 0;
}

void lookouts_recall(struct lookouts *lookouts)
{
    for (size_t i = 0; i < MOST_LOOKOUTS; i++)
        kube_watch_stop(lookouts->all[i].watch);
    free(lookouts);
}
