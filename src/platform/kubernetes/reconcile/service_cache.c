#include "platform/kubernetes/reconcile/service_cache.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"

/* A quota's usage reflects a pod's deletion within about this long. */
#define QUOTA_UPDATE_MS 500

void service_cache_init(struct service_cache *service, const struct pod_plan *model,
                        const char *agent_address)
{
    service->spec = model->spec;
    service->settle_ms = test_override_int("SETTLE_MS", REPLICA_SETTLE_MS);
    service->template_id = xasprintf("revision %" PRId64 ", secrets %" PRId64 ", coordinator %s",
                                     model->revision, model->secrets_version, agent_address);
}

static const char *annotation(const json_t *object, const char *key)
{
    return json_get_text(json_at(object, "metadata.annotations"), key);
}

bool service_cache_is_current(const struct service_cache *service, const json_t *template)
{
    return text_equal(annotation(template, ANNOTATION_TEMPLATE), service->template_id);
}

bool cached_replica_is_active(const struct cached_worker *cached)
{
    return cached->replica.name && cached->pod.object && !cached->killed &&
           !json_at(cached->pod.object, "metadata.deletionTimestamp") &&
           cached_worker_phase(cached) != POD_PHASE_ENDED;
}

bool cached_replica_is_ready(const struct cached_worker *cached)
{
    return cached_replica_is_active(cached) &&
           pod_status_condition(cached->pod.object, "Ready", "True");
}

static struct cached_worker *find_or_add(struct worker_cache *cache, const char *pod,
                                         int64_t now_ms)
{
    for (size_t i = 0; i < cache->worker_count; i++)
        if (text_equal(cache->workers[i].replica.name, pod))
            return &cache->workers[i];
    struct cached_worker *cached = worker_cache_add(cache, 0, now_ms);
    cached->replica.name = xstrdup(pod);
    cached->awaits_pod_list = !cache->service.pods_listed;
    cached->pod.gone = cache->service.pods_listed;
    return cached;
}

static void update_pod(struct worker_cache *cache, const json_t *pod, bool deleted, int64_t now_ms)
{
    const char *label = json_get_text(json_at(pod, "metadata.labels"), LABEL_REVISION);
    int64_t revision;
    if (!label || !number_parse_int(label, &revision))
        return;
    struct cached_worker *cached =
        find_or_add(cache, pod_status_text(pod, "metadata.name"), now_ms);
    if (!cached->pod.object)
        cached->replica.marked =
            text_equal(annotation(pod, ANNOTATION_DELETION_COST), SURPLUS_COST);
    cached->replica.revision = revision;
    cached->replica.is_current = service_cache_is_current(&cache->service, pod);
    if (!cached_replica_is_ready(cached))
        cached->replica.ready_ms = now_ms;
    cached_object_set(&cached->pod, pod, deleted);
    image_check_update(cache, cached, pod);
    if (deleted)
        cache->service.next_pod_retry_ms = now_ms + QUOTA_UPDATE_MS;
}

static void drop_gone_replicas(struct worker_cache *cache)
{
    for (size_t i = cache->worker_count; i-- > 0;)
        if (!cache->workers[i].id && cache->workers[i].pod.gone)
            worker_cache_drop(cache, &cache->workers[i]);
}

static void reset_backoff(struct service_cache *service)
{
    service->backoff_ms = 0;
    service->next_write_ms = 0;
}

/* A NULL `object` means that it does not exist. */
static void update_singleton(struct service_cache *service, const struct kube_kind *kind,
                             const json_t *object, int64_t now_ms)
{
    struct cached_object *cached_object =
        kind == &kube_services ? &service->service_object : &service->deployment;
    bool is_rerouted = kind == &kube_services &&
                       (!cached_object->object ||
                        service_route_of(cached_object->object) != service_route_of(object));
    if (is_rerouted)
        service->route_ms = now_ms;
    json_decref(cached_object->object);
    *cached_object = (struct cached_object){ json_deep_copy(object), !object };
    if (kind == &kube_deployments || is_rerouted)
        reset_backoff(service);
}

void service_cache_update(struct worker_cache *cache, const struct kube_kind *kind,
                          const json_t *object, bool deleted, int64_t now_ms)
{
    if (kind == &kube_pods)
        update_pod(cache, object, deleted, now_ms);
    else
        update_singleton(&cache->service, kind, deleted ? NULL : object, now_ms);
    drop_gone_replicas(cache);
    pthread_cond_signal(&cache->changed);
}

static void replace_pods(struct worker_cache *cache, const json_t *pods, int64_t now_ms)
{
    cache->service.pods_listed = true;
    for (size_t i = 0; i < cache->worker_count; i++) {
        struct cached_worker *cached = &cache->workers[i];
        if (cached->replica.name) {
            cached->awaits_pod_list = false;
            cached->pod.gone = true;
        }
    }
    for (size_t i = 0; i < json_array_size(pods); i++)
        update_pod(cache, json_array_get(pods, i), false, now_ms);
    drop_gone_replicas(cache);
}

void service_cache_replace(struct worker_cache *cache, const struct kube_kind *kind,
                           const json_t *objects, int64_t now_ms)
{
    if (kind == &kube_pods)
        replace_pods(cache, objects, now_ms);
    else
        update_singleton(&cache->service, kind, json_array_get(objects, 0), now_ms);
    pthread_cond_signal(&cache->changed);
}

void service_cache_set_replicas(struct worker_cache *cache, const struct desired_replicas *desired)
{
    for (size_t i = 0; i < desired->worker_count; i++) {
        const struct replica_info *state = &desired->workers[i];
        struct cached_worker *cached = worker_cache_find(cache, state->worker);
        if (cached)
            cached->replica.surplus = state->surplus;
    }
    if (cache->service.is_idle != desired->is_idle)
        pthread_cond_signal(&cache->changed);
    cache->service.is_idle = desired->is_idle;
    cache->service.has_served = desired->has_served;
    if (cache->service.wanted == desired->replicas && cache->service.diverts == desired->diverts)
        return;
    cache->service.diverts = desired->diverts;
    cache->service.wanted = desired->replicas;
    reset_backoff(&cache->service);
    pthread_cond_signal(&cache->changed);
}

/* A pod that has already failed is returned too, so that the cause is reported. */
const struct cached_worker *service_cache_find_new_replica(const struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->worker_count; i++) {
        const struct cached_worker *cached = &cache->workers[i];
        if (!cached->id && !cached->killed &&
            !json_at(cached->pod.object, "metadata.deletionTimestamp"))
            return cached;
    }
    return NULL;
}

void service_cache_adopt(struct worker_cache *cache, int64_t worker, const char *pod,
                         int64_t now_ms)
{
    find_or_add(cache, pod ? pod : "", now_ms)->id = worker;
    pthread_cond_signal(&cache->changed);
}

void service_cache_release(struct worker_cache *cache, struct cached_worker *cached)
{
    cached->id = 0;
    cached->killed = true;
    if (!cached->pod.gone)
        worker_cache_add_orphan(cache, &kube_pods, cached->replica.name);
    drop_gone_replicas(cache);
}
