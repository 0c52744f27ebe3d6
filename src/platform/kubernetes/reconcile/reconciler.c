#include "platform/kubernetes/reconcile/reconciler.h"

#include <inttypes.h>
#include <string.h>

#include "base/test_override.h"
#include "base/thread.h"
#include "platform/backend.h"
#include "platform/kubernetes/diagnose/api_errors.h"
#include "platform/kubernetes/diagnose/fetch_events.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/manifest/gpu_access.h"
#include "platform/kubernetes/preflight/admission.h"
#include "platform/kubernetes/preflight/dry_run.h"
#include "platform/kubernetes/reconcile/deployment_patch.h"
#include "platform/kubernetes/reconcile/informers.h"

#define FIRST_BACKOFF_MS 250
#define MAX_BACKOFF_MS (15 * SECOND_MS)
#define MIN_EVENTS_INTERVAL_MS (2 * SECOND_MS)
#define MAX_EVENTS_INTERVAL_MS (30 * SECOND_MS)

/* Workers that are at the same stage are alike, so only the events of the few that have waited
 * longest are fetched. */
#define MAX_WORKERS_WITH_EVENTS 2

enum worker_shape {
    SHAPE_TASKS,
    SHAPE_PREPARE,
    SHAPE_FINISH,
    SHAPE_COUNT
};

struct reconciler {
    struct worker_cache *cache;
    struct kube *kube;
    struct pod_plan model;
    const char *agent_address;
    struct informers *informers;
    pthread_t thread;
    bool admitted[SHAPE_COUNT];              /* such a pod has passed its dry run */
    struct pod_policy policies[SHAPE_COUNT]; /* with which it has passed */
    bool has_nvidia_class;
    struct strlist avoid_nodes; /* the model's */
};

/* The steps that take the cache are called with its lock held, and release it during requests. */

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
    strlist_addf(argv, "%" PRId64, test_override_int("RECONNECT_MS", AGENT_RECONNECT_TIMEOUT_MS));
}

/* A namespace's users may not read RuntimeClasses, but a pod that names a missing one is refused.
 */
static int probe_nvidia_class(struct reconciler *reconciler, struct pod_plan plan,
                              struct error *err)
{
    AUTO(dry_runs_free) struct dry_runs runs = { .kube = reconciler->kube };
    struct dry_run_answer answer;
    plan.uses_nvidia_runtime = true;
    if (plan.for_prepare || !gpu_access_may_use_runtime_class(plan.spec))
        return 0;
    if (dry_run(&runs, &plan, &answer, err) < 0)
        return -1;
    reconciler->has_nvidia_class = answer.verdict != DRY_RUN_REFUSED;
    return 0;
}

static void publish_additions(struct worker_cache *cache, const struct pod_plan *plan)
{
    AUTO_FREE char *notice = pod_policy_notice(plan);
    WITH_CACHE_LOCKED(cache);
    xstrset(&cache->additions, notice);
}

/* A quota that is used up is not an error, since the Job or the Deployment waits for it. */
static int admit(struct reconciler *reconciler, struct pod_plan *plan, struct error *err)
{
    AUTO(buf_free) struct buf why = { 0 };
    enum admission admission;
    enum worker_shape shape = plan->for_prepare       ? SHAPE_PREPARE
                              : plan->spec->is_finish ? SHAPE_FINISH
                                                      : SHAPE_TASKS;
    if (!reconciler->admitted[shape]) {
        if (admission_check(reconciler->kube, plan, &admission, &why, err) < 0 ||
            probe_nvidia_class(reconciler, *plan, err) < 0)
            return -1;
        reconciler->admitted[shape] = true;
        reconciler->policies[shape] = plan->pod_policy;
        if (shape == SHAPE_TASKS)
            publish_additions(reconciler->cache, plan);
    }
    plan->pod_policy = reconciler->policies[shape];
    return 0;
}

/* A refusal after a dry run has passed means that the namespace's policies have changed. */
static void forget_admission(struct reconciler *reconciler, const char *failure)
{
    if (api_error_is_policy(failure))
        memset(reconciler->admitted, 0, sizeof(reconciler->admitted));
}

static int submit_job(struct reconciler *reconciler, struct pod_plan *plan, struct error *err)
{
    if (admit(reconciler, plan, err) < 0)
        return -1;
    AUTO_JSON json_t *job = manifest_worker_job(plan);
    if (kube_create(reconciler->kube, job, NULL, err) == 0 || err->kind == ERR_CONFLICT)
        return 0;
    forget_admission(reconciler, err->message);
    diagnose_denied(err);
    return -1;
}

static int create_job(struct reconciler *reconciler, struct cached_worker *cached,
                      struct error *err)
{
    struct worker_cache *cache = reconciler->cache;
    AUTO(strlist_free) struct strlist argv = { 0 };
    add_command(reconciler, cached->id, &argv);
    struct pod_plan plan = reconciler->model;
    plan.argv = &argv;
    plan.worker = cached->id;
    plan.for_prepare = cached->for_prepare;
    plan.spec = cached->finish ? cached->finish : plan.spec;
    plan.memory_bytes = cached->memory_bytes;
    plan.requires_spot = cached->requires_spot;
    plan.accepts_spot = cached->accepts_spot;
    cached->names_flavor_label = plan.flavor_label != NULL;
    AUTO_FREE char *image = image_check_name(&cache->image);
    plan.image = image;
    plan.pull_policy = image_check_pull_policy(&cache->image, &cached->image);
    worker_cache_unlock(cache);
    int result = submit_job(reconciler, &plan, err);
    worker_cache_lock(cache);

    cached = worker_cache_find(cache, plan.worker);
    if (cached) {
        cached->needs_job = result < 0;
        xstrset(&cached->create_error, result < 0 ? err->message : NULL);
    } else {
        AUTO_FREE char *name = names_worker(plan.run, plan.worker);
        worker_cache_add_orphan(cache, &kube_jobs, name);
    }
    return result;
}

static int apply_template(struct reconciler *reconciler, const struct deployment_patch *patch,
                          struct error *err)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    add_command(reconciler, 0, &argv);
    struct pod_plan plan = reconciler->model;
    plan.argv = &argv;
    plan.worker = PLAN_REPLICA;
    plan.image = patch->image;
    if (admit(reconciler, &plan, err) < 0)
        return -1;
    AUTO_JSON json_t *deployment = manifest_replica_deployment(&plan, patch->replicas);
    json_object_update_recursive(deployment, patch->patch);
    return kube_apply(reconciler->kube, deployment, NULL, err);
}

static int patch_service(struct reconciler *reconciler, enum service_route route, struct error *err)
{
    const struct cluster_run *run = reconciler->model.run;
    AUTO_JSON json_t *service = manifest_replica_service(run, reconciler->model.spec);
    json_object_set_new(json_at(service, "spec.selector"), LABEL_APP, json_null());
    service_route_set(service, route);
    AUTO_JSON json_t *patch = json_pack("{sO}", "spec", json_object_get(service, "spec"));
    return kube_patch(reconciler->kube, &kube_services, run->name, patch, NULL, err);
}

/* An object that has been deleted meanwhile needs no patch. */
static int write_deployment_patch(struct reconciler *reconciler,
                                  const struct deployment_patch *patch, struct error *err)
{
    if (patch->kind == PATCH_TEMPLATE)
        return apply_template(reconciler, patch, err);
    if (patch->kind == PATCH_SERVICE)
        return patch_service(reconciler, patch->route, err);
    AUTO_FREE char *deployment = names_replicas(reconciler->model.run);
    int result = patch->pod ? kube_patch_strategic(reconciler->kube, &kube_pods, patch->pod,
                                                   patch->patch, NULL, err)
                            : kube_patch(reconciler->kube, &kube_deployments, deployment,
                                         patch->patch, NULL, err);
    return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

/* The Deployment has its own backoff, so that its failures do not delay other work. */
static void patch_deployment(struct reconciler *reconciler, const struct deployment_patch *patch)
{
    struct error err;
    worker_cache_unlock(reconciler->cache);
    bool failed = write_deployment_patch(reconciler, patch, &err) < 0;
    if (failed)
        diagnose_denied(&err);
    worker_cache_lock(reconciler->cache);
    deployment_patch_record(reconciler->cache, patch, failed ? err.message : NULL,
                            clock_steady_ms());
}

static void fetch_events(struct reconciler *reconciler, struct cached_worker *cached)
{
    struct worker_cache *cache = reconciler->cache;
    int64_t worker = cached->id;
    int64_t now_ms = clock_steady_ms();
    cached->next_events_ms =
        now_ms +
        MIN(MAX((now_ms - cached->added_ms) / 4, MIN_EVENTS_INTERVAL_MS), MAX_EVENTS_INTERVAL_MS);
    AUTO_JSON json_t *subject =
        json_deep_copy(cached->pod.object ? cached->pod.object : cached->job.object);
    AUTO_JSON json_t *events = json_array();
    worker_cache_unlock(cache);
    events_fetch(reconciler->kube, subject, events);
    forget_admission(reconciler, pod_status_create_failure(subject, events));
    worker_cache_lock(cache);

    cached = worker_cache_find(cache, worker);
    if (cached) {
        json_decref(cached->events);
        cached->events = STEAL(events);
    }
}

static struct cached_worker *find_worker_without_job(const struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->worker_count; i++)
        if (cache->workers[i].needs_job && !cache->workers[i].killed)
            return &cache->workers[i];
    return NULL;
}

enum pending_stage {
    STAGE_NO_POD,
    STAGE_NO_NODE,
    STAGE_ON_NODE,
    STAGE_COUNT
};

static enum pending_stage stage_of(const struct cached_worker *cached)
{
    if (!cached->pod.object)
        return STAGE_NO_POD;
    return json_text_at(cached->pod.object, "spec.nodeName") ? STAGE_ON_NODE : STAGE_NO_NODE;
}

/* Whether a gang lets go depends on the events of its own members, so each gang counts anew. */
static struct cached_worker *find_next_events_fetch(const struct worker_cache *cache, int64_t nodes)
{
    struct cached_worker *next = NULL;
    int counts[STAGE_COUNT] = { 0 };
    int64_t gang = 0;
    for (size_t i = 0; i < cache->worker_count; i++) {
        struct cached_worker *cached = &cache->workers[i];
        if (!cached->id || cached_worker_phase(cached) != POD_PHASE_PENDING)
            continue;
        if (nodes > 1 && (cached->id - 1) / nodes != gang) {
            gang = (cached->id - 1) / nodes;
            counts[STAGE_NO_POD] = counts[STAGE_NO_NODE] = 0;
        }
        if (++counts[stage_of(cached)] <= MAX_WORKERS_WITH_EVENTS &&
            (!next || cached->next_events_ms < next->next_events_ms))
            next = cached;
    }
    return next;
}

static void wait_for_change(struct worker_cache *cache, int64_t until_ms)
{
    struct timespec until = { until_ms / SECOND_MS, until_ms % SECOND_MS * 1000000 };
    pthread_cond_clockwait(&cache->changed, &cache->lock, CLOCK_MONOTONIC, &until);
}

/* The model gets copies, because it is used while the lock is released. */
static void exchange_findings(struct reconciler *reconciler)
{
    struct worker_cache *cache = reconciler->cache;
    cache->gpu_fallback.has_class = reconciler->has_nvidia_class;
    reconciler->model.uses_nvidia_runtime = cache->gpu_fallback.uses_class;
    reconciler->model.flavor_label = cache->flavor_label;
    reconciler->model.avoid_nodes = &reconciler->avoid_nodes;
    bool avoided_none = reconciler->avoid_nodes.len == 0;
    strlist_free(&reconciler->avoid_nodes);
    if (clock_steady_ms() <= cache->avoid_until_ms)
        strlist_add_all(&reconciler->avoid_nodes, &cache->avoid_nodes);

    /* Avoiding a node adds a label that Autopilot may refuse, and that no dry run has tried. */
    if (avoided_none && reconciler->avoid_nodes.len > 0)
        memset(reconciler->admitted, 0, sizeof(reconciler->admitted));
}

/* Makes one request, or waits for something to do. Deleting comes before creating, since it frees
 * GPUs and quota, but after scaling, or the Deployment would replace what is deleted. */
static int reconcile_once(struct reconciler *reconciler, struct error *err)
{
    struct worker_cache *cache = reconciler->cache;
    exchange_findings(reconciler);
    AUTO(deployment_patch_free)
    struct deployment_patch patch = deployment_patch_next(cache, clock_steady_ms());
    if (patch.kind != PATCH_NONE) {
        patch_deployment(reconciler, &patch);
        return 0;
    }
    if (cache->orphan_count > 0)
        return delete_orphan(reconciler, err);
    struct cached_worker *cached = find_worker_without_job(cache);
    if (cached)
        return create_job(reconciler, cached, err);
    cached = find_next_events_fetch(cache, reconciler->model.spec->nodes);
    if (cached && cached->next_events_ms <= clock_steady_ms())
        fetch_events(reconciler, cached);
    else
        wait_for_change(cache, MIN(patch.wake_ms,
                                   cached ? cached->next_events_ms : clock_steady_ms() + HOUR_MS));
    return 0;
}

static void *reconcile_thread(void *context)
{
    struct reconciler *reconciler = context;
    struct worker_cache *cache = reconciler->cache;
    struct error err;
    WITH_CACHE_LOCKED(cache);
    for (int64_t backoff_ms = 0; !cache->closing;) {
        bool failed = reconcile_once(reconciler, &err) < 0;
        backoff_ms = failed ? MIN(MAX(2 * backoff_ms, FIRST_BACKOFF_MS), MAX_BACKOFF_MS) : 0;
        /* A new orphan ends the backoff, since it may hold the quota that was lacking. */
        size_t orphans = cache->orphan_count;
        for (int64_t until_ms = clock_steady_ms() + backoff_ms;
             !cache->closing && cache->orphan_count == orphans && clock_steady_ms() < until_ms;)
            wait_for_change(cache, until_ms);
    }
    if (deployment_needs_stop(&cache->service)) {
        AUTO(deployment_patch_free)
        struct deployment_patch stop = deployment_patch_scale(&cache->service);
        patch_deployment(reconciler, &stop);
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
    if (informers_start(cache, kube, model->run, &reconciler->informers, err) < 0)
        return -1;
    if (thread_start(&reconciler->thread, reconcile_thread, reconciler, err) < 0) {
        informers_stop(reconciler->informers);
        return -1;
    }
    *out = STEAL(reconciler);
    return 0;
}

void reconciler_stop(struct reconciler *reconciler)
{
    if (!reconciler)
        return;
    informers_stop(reconciler->informers);
    worker_cache_lock(reconciler->cache)->closing = true;
    pthread_cond_signal(&reconciler->cache->changed);
    worker_cache_unlock(reconciler->cache);
    pthread_join(reconciler->thread, NULL);
    strlist_free(&reconciler->avoid_nodes);
    free(reconciler);
}
