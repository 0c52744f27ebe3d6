#include "platform/kubernetes/reconcile/reconciler.h"

#include <inttypes.h>

#include "base/test_override.h"
#include "base/thread.h"
#include "platform/backend.h"
#include "platform/kubernetes/diagnose/diagnosis.h"
#include "platform/kubernetes/diagnose/events.h"
#include "platform/kubernetes/manifest/image_pinning.h"
#include "platform/kubernetes/preflight/admission.h"
#include "platform/kubernetes/reconcile/deployment_patch.h"
#include "platform/kubernetes/reconcile/informers.h"

#define FIRST_RETRY_MS 250
#define LONGEST_RETRY_MS (15 * SECOND_MS)
#define SHORTEST_INQUIRY_MS (2 * SECOND_MS)
#define LONGEST_INQUIRY_MS (30 * SECOND_MS)

/* Workers are alike, so the events of the few that have waited longest speak for all. */
#define MOST_INQUIRIES 2

struct reconciler {
    struct worker_cache *cache;
    struct kube *kube;
    struct pod_plan model; /* it keeps what the namespace was found to demand */
    const char *agent_address;
    struct informers *informers;
    pthread_t thread;
    bool admitted[2]; /* by `for_prepare`: such a pod has passed its dry run */
};

/* The chores below are called with the lock held, and let go of it while they wait. */

static int delete_orphan(struct reconciler *reconciler, struct error *err)
{
    struct worker_cache *cache = reconciler->cache;
    struct orphan orphan = cache->orphans[--cache->orphan_count];
    worker_cache_unlock(cache);
    int result =
        kube_delete(reconciler->kube, orphan.kind, orphan.name, orphan.kind == &kube_pods, err);
    worker_cache_lock(cache);
    if (result < 0 && err->kind != ERR_DENIED)
        worker_cache_add_orphan(cache, orphan.kind, orphan.name);
    free(orphan.name);
    return result;
}

static void add_command(const struct reconciler *reconciler, int64_t worker, struct strlist *argv)
{
    strlist_add(argv, POD_AGENT_DIR "/" POD_AGENT_FILE);
    strlist_add(argv, "container");
    strlist_add(argv, reconciler->agent_address);
    strlist_add(argv, POD_WORK_DIR);
    strlist_addf(argv, "%" PRId64, worker);
    strlist_addf(argv, "%" PRId64, test_override_int("PATIENCE_MS", BACKEND_PATIENCE_MS));
}

/* A quota that is used up is no obstacle: the Job or the Deployment waits for it. */
static int admit(struct reconciler *reconciler, struct pod_plan *plan, struct error *err)
{
    AUTO(buf_free) struct buf why = { 0 };
    enum admission admission;
    if (!reconciler->admitted[plan->for_prepare] &&
        admission_check(reconciler->kube, plan, &admission, &why, err) < 0)
        return -1;
    reconciler->admitted[plan->for_prepare] = true;
    reconciler->model.pod_policy = plan->pod_policy;
    return 0;
}

static int submit_job(struct reconciler *reconciler, struct pod_plan *plan, struct error *err)
{
    if (admit(reconciler, plan, err) < 0)
        return -1;
    AUTO_JSON json_t *job = manifest_worker_job(plan);
    if (kube_create(reconciler->kube, job, NULL, err) == 0 || err->kind == ERR_CONFLICT)
        return 0;
    diagnose_refusal(err);
    return -1;
}

static int create_job(struct reconciler *reconciler, struct member *member, struct error *err)
{
    struct worker_cache *cache = reconciler->cache;
    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO(strlist_free) struct strlist avoid_nodes = { 0 };
    add_command(reconciler, member->worker, &argv);
    if (clock_steady_ms() <= cache->avoid_until_ms)
        strlist_add_all(&avoid_nodes, &cache->avoid_nodes);
    struct pod_plan plan = reconciler->model;
    plan.argv = &argv;
    plan.worker = member->worker;
    plan.for_prepare = member->for_prepare;
    plan.memory_bytes = member->memory_bytes;
    plan.requires_spot = member->requires_spot;
    plan.avoid_nodes = &avoid_nodes;
    AUTO_FREE char *image =
        image_pinning_pinned_name(plan.spec, cache->images.len ? cache->images.items[0] : NULL);
    plan.image = image;
    worker_cache_unlock(cache);
    int result = submit_job(reconciler, &plan, err);
    worker_cache_lock(cache);

    member = worker_cache_find(cache, plan.worker);
    if (member) {
        member->wants_job = result < 0;
        xstrset(&member->obstacle, result < 0 ? err->message : NULL);
    } else {
        AUTO_FREE char *name = names_worker(plan.run, plan.worker);
        worker_cache_add_orphan(cache, &kube_jobs, name);
    }
    return result;
}

static int apply_template(struct reconciler *reconciler,
                          const struct deployment_patch *deployment_patch, struct error *err)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    add_command(reconciler, 0, &argv);
    struct pod_plan plan = reconciler->model;
    plan.argv = &argv;
    plan.worker = PLAN_REPLICA;
    if (admit(reconciler, &plan, err) < 0)
        return -1;
    AUTO_JSON json_t *deployment = manifest_replica_deployment(&plan, deployment_patch->replicas);
    json_object_update_recursive(deployment, deployment_patch->patch);
    return kube_apply(reconciler->kube, deployment, NULL, err);
}

/* What has gone meanwhile needs no patch. */
static int write_deployment_patch(struct reconciler *reconciler,
                                  const struct deployment_patch *deployment_patch,
                                  struct error *err)
{
    if (deployment_patch->kind == AMEND_TEMPLATE)
        return apply_template(reconciler, deployment_patch, err);
    AUTO_FREE char *deployment = names_replicas(reconciler->model.run);
    if (kube_patch(reconciler->kube, deployment_patch->pod ? &kube_pods : &kube_deployments,
                   deployment_patch->pod ? deployment_patch->pod : deployment,
                   deployment_patch->patch, NULL, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    return 0;
}

/* The rollout has a pause of its own, so that its failures hold up no other chore. */
static void amend(struct reconciler *reconciler, const struct deployment_patch *deployment_patch)
{
    struct error err;
    worker_cache_unlock(reconciler->cache);
    bool failed = write_deployment_patch(reconciler, deployment_patch, &err) < 0;
    if (failed)
        diagnose_refusal(&err);
    worker_cache_lock(reconciler->cache);
    rollout_note_write(reconciler->cache, deployment_patch, failed ? err.message : NULL,
                       clock_steady_ms());
}

static void fetch_events(struct reconciler *reconciler, struct member *member)
{
    struct worker_cache *cache = reconciler->cache;
    int64_t worker = member->worker;
    int64_t now_ms = clock_steady_ms();
    member->next_inquiry_ms =
        now_ms +
        MIN(MAX((now_ms - member->joined_ms) / 4, SHORTEST_INQUIRY_MS), LONGEST_INQUIRY_MS);
    AUTO_JSON json_t *subject =
        json_deep_copy(member->pod.object ? member->pod.object : member->job.object);
    AUTO_JSON json_t *events = json_array();
    worker_cache_unlock(cache);
    events_add(reconciler->kube, subject, events);
    worker_cache_lock(cache);

    member = worker_cache_find(cache, worker);
    if (member) {
        json_decref(member->events);
        member->events = STEAL(events);
    }
}

static struct member *find_jobless(const struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->member_count; i++)
        if (cache->members[i].wants_job && !cache->members[i].dismissed)
            return &cache->members[i];
    return NULL;
}

static struct member *find_next_inquiry(const struct worker_cache *cache)
{
    struct member *next = NULL;
    for (size_t i = 0, count = 0; i < cache->member_count && count < MOST_INQUIRIES; i++) {
        struct member *member = &cache->members[i];
        if (!member->worker || member_stage(member) != MEMBER_COMING)
            continue;
        count++;
        if (!next || member->next_inquiry_ms < next->next_inquiry_ms)
            next = member;
    }
    return next;
}

static void rest(struct worker_cache *cache, int64_t until_ms)
{
    struct timespec until = { until_ms / SECOND_MS, until_ms % SECOND_MS * 1000000 };
    pthread_cond_clockwait(&cache->changed, &cache->lock, CLOCK_MONOTONIC, &until);
}

/* Does one chore, or waits for one. Deleting comes before creating, since it frees GPUs and quota,
 * but after scaling, or the Deployment would replace what is deleted. */
static int do_volume_op(struct reconciler *reconciler, struct error *err)
{
    struct worker_cache *cache = reconciler->cache;
    AUTO(deployment_patch_free)
    struct deployment_patch deployment_patch = rollout_decide(cache, clock_steady_ms());
    if (deployment_patch.kind != AMEND_NOTHING) {
        amend(reconciler, &deployment_patch);
        return 0;
    }
    if (cache->orphan_count > 0)
        return delete_orphan(reconciler, err);
    struct member *member = find_jobless(cache);
    if (member)
        return create_job(reconciler, member, err);
    member = find_next_inquiry(cache);
    if (member && member->next_inquiry_ms <= clock_steady_ms())
        fetch_events(reconciler, member);
    else
        rest(cache, MIN(deployment_patch.wake_ms,
                        member ? member->next_inquiry_ms : clock_steady_ms() + HOUR_MS));
    return 0;
}

static void *serve(void *context)
{
    struct reconciler *reconciler = context;
    struct worker_cache *cache = reconciler->cache;
    struct error err;
    WITH_CACHE(cache);
    for (int64_t pause_ms = 0; !cache->closing;) {
        bool failed = do_volume_op(reconciler, &err) < 0;
        pause_ms = failed ? MIN(MAX(2 * pause_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS) : 0;
        size_t orphans = cache->orphan_count; /* A new one may hold the quota that was lacking. */
        for (int64_t until_ms = clock_steady_ms() + pause_ms;
             !cache->closing && cache->orphan_count == orphans && clock_steady_ms() < until_ms;)
            rest(cache, until_ms);
    }
    if (rollout_owes_stop(&cache->fleet)) {
        AUTO(deployment_patch_free) struct deployment_patch stop = rollout_scale(&cache->fleet);
        amend(reconciler, &stop);
    }
    while (cache->orphan_count > 0 && delete_orphan(reconciler, &err) == 0)
        continue;
    return NULL;
}

int reconciler_start(struct worker_cache *cache, struct kube *kube, const struct pod_plan *model,
                     const char *agent_address, struct reconciler **out, struct error *err)
{
    AUTO_FREE struct reconciler *reconciler = xmalloc(sizeof(*reconciler));
    *reconciler = (struct reconciler){ cache, kube, *model, .agent_address = agent_address };
    if (informers_post(cache, kube, model->run, &reconciler->informers, err) < 0)
        return -1;
    if (thread_start(&reconciler->thread, serve, reconciler, err) < 0) {
        informers_recall(reconciler->informers);
        return -1;
    }
    *out = STEAL(reconciler);
    return 0;
}

void reconciler_stop(struct reconciler *reconciler)
{
    if (!reconciler)
        return;
    informers_recall(reconciler->informers);
    worker_cache_lock(reconciler->cache)->closing = true;
    pthread_cond_signal(&reconciler->cache->changed);
    worker_cache_unlock(reconciler->cache);
    pthread_join(reconciler->thread, NULL);
    free(reconciler);
}
