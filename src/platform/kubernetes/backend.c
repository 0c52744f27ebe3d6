#include "platform/kubernetes/backend.h"

#include <string.h>

#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/coordinator_in_pod.h"
#include "platform/kubernetes/manifest/resources.h"
#include "platform/kubernetes/pod_balancer.h"
#include "platform/kubernetes/preflight/preflight.h"
#include "platform/kubernetes/reconcile/reconciler.h"
#include "platform/kubernetes/reconcile/service_address.h"
#include "platform/kubernetes/reconcile/service_cache.h"
#include "platform/kubernetes/reconcile/worker_observer.h"
#include "platform/kubernetes/sharing/quota_sharer.h"
#include "spec/launch/launch.h"
#include "spec/workload_traits.h"

/* A cluster autoscaler adds a node within this time, and keeps idle nodes for longer than it. */
#define GANG_START_TIMEOUT_MS (5 * MINUTE_MS)

#define RENDEZVOUS_PORT 29500

struct kubernetes {
    struct backend backend;
    const struct spec *spec;
    struct spec finish; /* see spec_of_finish() */
    const struct coordinator_in_pod *in_pod;
    char *address;
    char *agent_address;
    struct pod_plan plan;
    struct worker_cache cache;
    struct worker_observer observer;
    struct reconciler *reconciler; /* NULL until every earlier worker has been adopted */
    struct quota_sharer *sharer;   /* NULL for a run without GPUs */
    struct pod_balancer *balancer; /* NULL unless the run is a service */
    char *discovered;              /* the handle that discover() last gave */
};

int kubernetes_connect(const struct spec *spec, struct kube **out, struct error *err)
{
    struct kube_target target = { .context = spec->cluster.context,
                                  .namespace = spec->cluster.namespace };
    return kube_open(&target, out, err);
}

/* Kubernetes starts no container with a value that is not UTF-8, and JSON would alter it. */
static int require_utf8(const struct spec *spec, const char *key, const struct strlist *names,
                        const struct strlist *environment, struct error *err)
{
    for (size_t i = 0; i < names->len; i++) {
        const char *value = strlist_getenv(environment, names->items[i]);
        if (value && !text_is_utf8(value, strlen(value)))
            return spec_refuse(spec, key, err,
                               "the value of %s is not UTF-8 text, which a cluster needs; pass it "
                               "in base64",
                               names->items[i]);
    }
    return 0;
}

int kubernetes_check_environment(const struct spec *spec, const struct strlist *environment,
                                 struct error *err)
{
    AUTO(launch_free) struct launch first = { 0 };
    if (require_utf8(spec, "secrets", &spec->secrets, environment, err) < 0 ||
        require_utf8(spec, "${envvar:NAME}", &spec->variables, environment, err) < 0)
        return -1;
    return backend_preview_first_task(spec, environment, &first, err);
}

int kubernetes_backend_check(const struct backend_config *config, struct capacity *capacity,
                             struct strlist *warnings, struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    struct preflight preflight = { 0 };
    if (kubernetes_check_environment(config->spec, config->environment, err) < 0 ||
        kubernetes_connect(config->spec, &kube, err) < 0 ||
        preflight_check(kube, config->spec, &preflight, warnings, err) < 0)
        return -1;
    *capacity = (struct capacity){ 1, SPEC_MAX_PARALLEL, preflight.workers_fit };
    return 0;
}

static void ensure_reconciler(struct kubernetes *self)
{
    struct error err;
    if (self->reconciler || reconciler_start(&self->cache, self->in_pod->kube, &self->plan,
                                             self->agent_address, &self->reconciler, &err) == 0)
        return;
    WITH_CACHE_LOCKED(&self->cache);
    xstrset(&self->cache.watch_error, err.message);
}

static void add_worker(struct backend *backend, const struct worker_record *worker, bool adopted)
{
    struct kubernetes *self = (struct kubernetes *)backend;
    WITH_CACHE_LOCKED(&self->cache);
    if (backend->makes_replicas && !worker->for_prepare) {
        service_cache_adopt(&self->cache, worker->id, worker->handle, clock_steady_ms());
        return;
    }
    struct cached_worker *cached = worker_cache_add(&self->cache, worker->id, clock_steady_ms());
    cached->for_prepare = worker->for_prepare;
    cached->finish = worker->for_finish ? &self->finish : NULL;
    cached->memory_bytes = worker->memory_bytes;
    cached->requires_spot =
        !worker->for_prepare &&
        spot_fallback_requires_spot(&self->observer.fallback,
                                    cached->finish ? cached->finish : self->spec, cached->added_ms);
    cached->accepts_spot = spot_fallback_accepts_spot(&self->observer.fallback, cached->added_ms);
    cached->adopted = adopted;
    cached->awaits_pod_list = adopted;
    cached->needs_job = !adopted;
}

static void kubernetes_start(struct backend *backend, const struct worker_record *worker)
{
    add_worker(backend, worker, false);
}

static void kubernetes_adopt(struct backend *backend, const struct worker_record *worker)
{
    struct worker_cache *cache = &((struct kubernetes *)backend)->cache;
    add_worker(backend, worker, true);
    WITH_CACHE_LOCKED(cache);
    worker_cache_find(cache, worker->id)->image.may_run = worker->state != WORKER_STARTING;
}

static bool kubernetes_admit(struct backend *backend, int64_t worker)
{
    struct worker_cache *cache = &((struct kubernetes *)backend)->cache;
    WITH_CACHE_LOCKED(cache);
    struct cached_worker *cached = worker_cache_find(cache, worker);
    return !cached || image_check_admit(cache, cached);
}

/* The pod is deleted by force and the coordinator rejects its agent, so there is nothing to wait
 * for. The node is avoided because it may be dead without the scheduler knowing that yet. Once a
 * node has failed for its GPU, that one must stand out: the rest of its gang are killed on good
 * nodes. */
static void kubernetes_kill(struct backend *backend, int64_t worker)
{
    struct worker_cache *cache = &((struct kubernetes *)backend)->cache;
    WITH_CACHE_LOCKED(cache);
    struct cached_worker *cached = worker_cache_find(cache, worker);
    if (!cached)
        return;
    cached->killed = true;
    if (cached_worker_phase(cached) == POD_PHASE_RUNNING && !cached->replica.name &&
        cache->gpu_fallback.bad_nodes.len == 0)
        worker_cache_avoid_node(cache, cached_worker_node(cached));
}

static struct worker_observation kubernetes_observe(struct backend *backend, int64_t worker)
{
    struct kubernetes *self = (struct kubernetes *)backend;
    ensure_reconciler(self);
    return worker_observer_observe(&self->observer, worker);
}

static void kubernetes_avoid(struct backend *backend, int64_t worker)
{
    struct worker_cache *cache = &((struct kubernetes *)backend)->cache;
    WITH_CACHE_LOCKED(cache);
    worker_cache_avoid_node(cache, cached_worker_node(worker_cache_find(cache, worker)));
}

static void kubernetes_describe(struct backend *backend, int64_t worker, json_t *entry)
{
    struct worker_cache *cache = &((struct kubernetes *)backend)->cache;
    WITH_CACHE_LOCKED(cache);
    const struct cached_worker *cached = worker_cache_find(cache, worker);
    json_object_set_new(
        entry, "pod", json_text(cached ? json_text_at(cached->pod.object, "metadata.name") : NULL));
    json_object_set_new(entry, "node", json_text(cached_worker_node(cached)));
}

static void kubernetes_add_images(struct backend *backend, struct strlist *images)
{
    struct worker_cache *cache = &((struct kubernetes *)backend)->cache;
    WITH_CACHE_LOCKED(cache);
    if (cache->image.id && !strlist_has(images, cache->image.id))
        strlist_add(images, cache->image.id);
}

static char *kubernetes_describe_additions(struct backend *backend)
{
    struct worker_cache *cache = &((struct kubernetes *)backend)->cache;
    WITH_CACHE_LOCKED(cache);
    return cache->additions ? xstrdup(cache->additions) : NULL;
}

static void kubernetes_set_replicas(struct backend *backend,
                                    const struct desired_replicas *desired_replicas)
{
    struct kubernetes *self = (struct kubernetes *)backend;
    ensure_reconciler(self);
    pod_balancer_set_replicas(self->balancer, desired_replicas);
    WITH_CACHE_LOCKED(&self->cache);
    service_cache_set_replicas(&self->cache, desired_replicas);
}

static struct service_traffic kubernetes_observe_traffic(struct backend *backend,
                                                         struct event_base *events)
{
    return pod_balancer_observe_traffic(((struct kubernetes *)backend)->balancer, events);
}

static bool kubernetes_discover(struct backend *backend, struct new_replica *new_replica)
{
    struct kubernetes *self = (struct kubernetes *)backend;
    WITH_CACHE_LOCKED(&self->cache);
    const struct cached_worker *cached = service_cache_find_new_replica(&self->cache);
    if (!cached)
        return false;
    xstrset(&self->discovered, cached->replica.name);
    *new_replica = (struct new_replica){ self->discovered, cached->replica.revision };
    return true;
}

/* The caller takes an old replica's port from the file of that replica's revision. */
static int kubernetes_choose_port(struct backend *backend)
{
    const struct spec *spec = ((struct kubernetes *)backend)->spec;
    return spec->nodes ? RENDEZVOUS_PORT : spec->serve.port;
}

static void kubernetes_describe_service(struct backend *backend, json_t *entry)
{
    struct kubernetes *self = (struct kubernetes *)backend;
    WITH_CACHE_LOCKED(&self->cache);
    service_status_describe(&self->cache, &self->in_pod->run,
                            kube_target(self->in_pod->kube)->namespace, clock_steady_ms(), entry);
    pod_balancer_describe(self->balancer, entry);
}

static void kubernetes_observe_quota(struct backend *backend, bool for_finish,
                                     struct gpu_quota *quota)
{
    struct kubernetes *self = (struct kubernetes *)backend;
    quota_sharer_observe(self->sharer, for_finish ? &self->finish : self->spec, quota);
}

static void kubernetes_request_gpus(struct backend *backend, const struct gpu_request *request)
{
    quota_sharer_request(((struct kubernetes *)backend)->sharer, request);
}

/* The reconciler deletes every Job and pod that belongs to no worker. */
static void kubernetes_clean_up(struct backend *backend)
{
    ensure_reconciler((struct kubernetes *)backend);
}

static void kubernetes_free(struct backend *backend)
{
    struct kubernetes *self = (struct kubernetes *)backend;
    quota_sharer_stop(self->sharer);
    pod_balancer_free(self->balancer);
    reconciler_stop(self->reconciler);
    worker_cache_free(&self->cache);
    worker_observer_free(&self->observer);
    free(self->address);
    free(self->agent_address);
    free(self->discovered);
    free(self);
}

static const struct backend_ops kubernetes_ops = {
    .start = kubernetes_start,
    .adopt = kubernetes_adopt,
    .kill = kubernetes_kill,
    .observe = kubernetes_observe,
    .admit = kubernetes_admit,
    .avoid = kubernetes_avoid,
    .describe = kubernetes_describe,
    .add_images = kubernetes_add_images,
    .describe_additions = kubernetes_describe_additions,
    .set_replicas = kubernetes_set_replicas,
    .observe_traffic = kubernetes_observe_traffic,
    .discover = kubernetes_discover,
    .choose_port = kubernetes_choose_port,
    .describe_service = kubernetes_describe_service,
    .observe_quota = kubernetes_observe_quota,
    .request_gpus = kubernetes_request_gpus,
    .clean_up = kubernetes_clean_up,
    .free = kubernetes_free,
};

int kubernetes_backend_open(const struct backend_config *config, struct strlist *warnings,
                            struct backend **out, struct error *err)
{
    (void)warnings;
    struct coordinator_in_pod *in_pod = (struct coordinator_in_pod *)config->host;
    if (config->environment && coordinator_in_pod_find_service(in_pod, err) < 0)
        return -1;
    struct kubernetes *self = xmalloc(sizeof(*self));
    *self = (struct kubernetes){ .spec = config->spec,
                                 .finish = spec_of_finish(config->spec),
                                 .in_pod = in_pod,
                                 .address = xasprintf(":%d", POD_AGENT_PORT) };
    const char *agent_address = in_pod->agent_address;
    self->agent_address = xstrdup(agent_address ? agent_address : "");
    self->plan = (struct pod_plan){ &in_pod->run, config->spec, .revision = config->revision,
                                    .secrets_version = names_secrets_version(&in_pod->variables) };
    worker_cache_init(&self->cache);
    self->observer = (struct worker_observer){ config->spec, &in_pod->run, &self->cache,
                                               .fallback.wait_ms = test_override_int(
                                                   "SPOT_WAIT_MS", SPOT_WAIT_MS) };
    image_check_init(&self->cache.image, config->spec, config->image);
    bool is_service = workload_of(config->spec->kind)->serves_traffic;
    if (is_service) {
        service_cache_init(&self->cache.service, &self->plan, self->agent_address);
        self->balancer = pod_balancer_new(config, &self->cache);
    }
    self->backend = (struct backend){
        .ops = &kubernetes_ops,
        .work_dir = POD_WORK_DIR,
        .address = self->address,
        .token = in_pod->token,
        .tls_key = in_pod->tls_key,
        .slots = test_override_int("SLOTS", 1),
        .makes_replicas = is_service,
        .settle_ms = test_override_int("SETTLE_MS", REPLICA_SETTLE_MS),
        .gang_start_timeout_ms = GANG_START_TIMEOUT_MS,
        .storage_bytes = config->spec->cluster.storage_bytes,
        .worker_millicpus = resources_stated_millicpus(config->spec),
        .capacity = { 1, SPEC_MAX_PARALLEL, -1 },
    };
    struct pod_plan with_gpus = self->plan;
    with_gpus.spec = config->spec->resources.gpus > 0 ? config->spec : &self->finish;
    if (quota_sharer_start(in_pod->kube, &with_gpus, &self->sharer, err) < 0) {
        kubernetes_free(&self->backend);
        return -1;
    }
    *out = &self->backend;
    return 0;
}
