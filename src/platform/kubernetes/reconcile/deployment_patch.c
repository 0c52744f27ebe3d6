#include "platform/kubernetes/reconcile/deployment_patch.h"

#include <inttypes.h>
#include <string.h>

#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/api_errors.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/diagnose/scheduling.h"
#include "platform/kubernetes/reconcile/route_plan.h"
#include "platform/kubernetes/reconcile/service_cache.h"

#define FIRST_BACKOFF_MS 500
#define MAX_BACKOFF_MS (15 * SECOND_MS)
#define POD_RETRY_INTERVAL_MS (15 * SECOND_MS)

#define MAX_UNAVAILABLE_PATH "spec.strategy.rollingUpdate.maxUnavailable"

void deployment_patch_free(struct deployment_patch *patch)
{
    free(patch->pod);
    free(patch->image);
    json_decref(patch->patch);
}

static struct deployment_patch wait_until(int64_t wake_ms)
{
    return (struct deployment_patch){ PATCH_NONE, .wake_ms = wake_ms };
}

static int64_t deployment_field(const struct service_cache *service, const char *path)
{
    return json_integer_value(json_at(service->deployment.object, path));
}

static json_t *annotation_patch(const char *key, const char *value)
{
    return json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", key, value);
}

/* No update takes the ready replicas below `floor`. */
static struct deployment_patch scale_with_floor(const struct service_cache *service, int64_t floor)
{
    return (struct deployment_patch){
        PATCH_SCALE, .replicas = service->wanted,
        .patch = json_pack("{s:{s:I, s:{s:{s:I}}}}", "spec", "replicas",
                           (json_int_t)service->wanted, "strategy", "rollingUpdate",
                           "maxUnavailable", (json_int_t)MAX(service->wanted - floor, 0))
    };
}

/* Once maxUnavailable has been raised to make room, the floor of ready replicas must stay the same
 * as the count changes. */
struct deployment_patch deployment_patch_scale(const struct service_cache *service)
{
    int64_t unavailable = deployment_field(service, MAX_UNAVAILABLE_PATH);
    return scale_with_floor(service, unavailable > 0
                                         ? deployment_field(service, "spec.replicas") - unavailable
                                         : service->wanted);
}

static struct deployment_patch replace_template(const struct worker_cache *cache)
{
    const struct service_cache *service = &cache->service;
    return (struct deployment_patch){
        PATCH_TEMPLATE, .replicas = service->wanted, .image = image_check_name(&cache->image),
        .patch = json_pack("{s:{s:o}}", "spec", "template",
                           annotation_patch(ANNOTATION_TEMPLATE, service->template_id))
    };
}

/* A sleeping service is first woken as it was, or nothing could serve if the new template fails.
 * The Deployment's controller must have seen that count before it sees the template. */
static struct deployment_patch begin_update(const struct worker_cache *cache)
{
    const struct service_cache *service = &cache->service;
    if (!service->has_served || !service->deployment.object)
        return replace_template(cache);
    if (deployment_field(service, "spec.replicas") == 0)
        return deployment_patch_scale(service);
    if (deployment_field(service, "status.observedGeneration") <
        deployment_field(service, "metadata.generation"))
        return wait_until(NEVER_MS);
    return replace_template(cache);
}

static const struct cached_replica *find_mismarked(const struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->worker_count; i++) {
        const struct cached_worker *cached = &cache->workers[i];
        if (cached_replica_is_active(cached) && cached->replica.surplus != cached->replica.marked)
            return &cached->replica;
    }
    return NULL;
}

static struct deployment_patch mark(const struct cached_replica *replica)
{
    return (struct deployment_patch){
        PATCH_DELETION_COST, .pod = xstrdup(replica->name), .marks = replica->surplus,
        .patch = annotation_patch(ANNOTATION_DELETION_COST, replica->surplus ? SURPLUS_COST : NULL)
    };
}

static struct deployment_patch correct_next_image(struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->worker_count; i++) {
        struct cached_worker *cached = &cache->workers[i];
        if (cached_replica_is_active(cached) && image_check_state(cache, cached) == IMAGE_WRONG)
            return (struct deployment_patch){ PATCH_IMAGE, .pod = xstrdup(cached->replica.name),
                                              .patch = image_check_patch(cache, cached) };
    }
    return wait_until(NEVER_MS);
}

static const char *pod_create_failure(const struct service_cache *service)
{
    return json_text_at(pod_status_condition(service->deployment.object, "ReplicaFailure", "True"),
                        "message");
}

static bool quota_is_used_up(const struct service_cache *service)
{
    const char *refusal = pod_create_failure(service);
    AUTO(buf_free) struct buf unread = { 0 };
    return refusal && strstr(refusal, "exceeded quota: ") &&
           api_error_explain_quota(refusal, false, &unread) == POD_DELAYED;
}

/* What decides whether an update is blocked for lack of capacity. */
struct pod_summary {
    int64_t ready;
    bool old_holds_room;
    bool old_wastes_room; /* an old pod has a node, but is not ready */
    bool new_lacks_room;
    bool in_progress; /* a pod is being removed, or a new one is placed but not ready yet */
};

static struct pod_summary summarize_pods(const struct worker_cache *cache, int64_t now_ms)
{
    struct pod_summary pods = { .new_lacks_room = quota_is_used_up(&cache->service) };
    for (size_t i = 0; i < cache->worker_count; i++) {
        const struct cached_worker *cached = &cache->workers[i];
        if (!cached->replica.name || cached_worker_phase(cached) == POD_PHASE_ENDED)
            continue;
        struct pod_evidence evidence = cached_worker_evidence(cached, cache->service.spec, now_ms);
        bool is_placed = json_text_at(cached->pod.object, "spec.nodeName");
        bool is_ready = cached_replica_is_ready(cached);
        pods.ready += is_ready;
        pods.in_progress |= !cached_replica_is_active(cached);
        if (cached->replica.is_current) {
            pods.in_progress |= is_placed && !is_ready;
            pods.new_lacks_room |= scheduling_waits_for_capacity(&evidence);
        } else {
            pods.old_holds_room |= is_placed;
            pods.old_wastes_room |= is_placed && !is_ready;
        }
    }
    return pods;
}

static bool is_blocked(const struct pod_summary *pods)
{
    return pods->new_lacks_room && pods->old_holds_room && !pods->in_progress;
}

/* Gives up one ready replica, unless an unready one can be removed instead, or it is the last and
 * may be needed. */
static int64_t floor_to_make_room(const struct service_cache *service,
                                  const struct pod_summary *pods)
{
    int64_t ready = MIN(pods->ready, service->wanted);
    int64_t fewest = service->is_idle ? 0 : 1;
    return ready <= fewest || pods->old_wastes_room ? ready : ready - 1;
}

bool deployment_update_is_stuck(const struct worker_cache *cache, int64_t now_ms)
{
    struct pod_summary pods = summarize_pods(cache, now_ms);
    return is_blocked(&pods) && pods.ready == 1 && !pods.old_wastes_room && !cache->service.is_idle;
}

/* The floor is lowered only once for each template, so a template that never becomes ready costs
 * one replica. */
static struct deployment_patch make_room(struct worker_cache *cache, int64_t now_ms)
{
    struct service_cache *service = &cache->service;
    struct pod_summary pods = summarize_pods(cache, now_ms);
    int64_t floor = floor_to_make_room(service, &pods);
    if (!is_blocked(&pods) || floor == service->wanted ||
        deployment_field(service, MAX_UNAVAILABLE_PATH) > 0) {
        service->blocked_ms = 0;
        return wait_until(NEVER_MS);
    }
    if (!service->blocked_ms)
        service->blocked_ms = now_ms;
    int64_t due_ms =
        service->blocked_ms + test_override_int("CAPACITY_WAIT_MS", ROLLOUT_CAPACITY_WAIT_MS);
    return now_ms < due_ms ? wait_until(due_ms) : scale_with_floor(service, floor);
}

/* The template is corrected because some replicas cannot start. They may be removed at once, since
 * they may hold the GPUs that their replacements need. */
static struct deployment_patch correct_template(const struct worker_cache *cache, int64_t now_ms)
{
    struct deployment_patch patch = replace_template(cache);
    AUTO(deployment_patch_free)
    struct deployment_patch scale =
        scale_with_floor(&cache->service, summarize_pods(cache, now_ms).ready);
    json_object_update_recursive(patch.patch, scale.patch);
    return patch;
}

/* A ReplicaSet whose pod was refused retries with a backoff of up to a quarter of an hour, or when
 * it changes. It inherits its Deployment's annotations, so changing one makes it retry. */
static struct deployment_patch retry_pods(int64_t now_ms)
{
    AUTO_FREE char *unique_value = xasprintf("%" PRId64, now_ms);
    return (struct deployment_patch){ PATCH_RETRY_PODS,
                                      .patch = annotation_patch("drover/nudge", unique_value) };
}

static struct deployment_patch unblock_pods(struct worker_cache *cache, int64_t now_ms)
{
    const struct service_cache *service = &cache->service;
    struct deployment_patch patch = make_room(cache, now_ms);
    if (patch.kind != PATCH_NONE || !pod_create_failure(service))
        return patch;
    if (now_ms >= service->next_pod_retry_ms)
        return retry_pods(now_ms);
    return wait_until(MIN(patch.wake_ms, service->next_pod_retry_ms));
}

/* Applying the manifests of a plain service of the same name takes the Service's traffic. */
static bool has_lost_service(const struct service_cache *service)
{
    return json_object_get(json_at(service->service_object.object, "spec.selector"), LABEL_APP);
}

bool deployment_needs_stop(const struct service_cache *service)
{
    return service->wanted == 0 && service->written != 0;
}

static struct deployment_patch next_for_replicas(struct worker_cache *cache, int64_t now_ms)
{
    struct service_cache *service = &cache->service;
    const json_t *deployment = service->deployment.object;
    int64_t replicas = deployment_field(service, "spec.replicas");
    if (deployment_needs_stop(service) || (service->wanted == 0 && replicas > 0))
        return deployment_patch_scale(service);
    bool knows_all = service->pods_listed && (deployment || service->deployment.gone);
    if (service->wanted <= 0 || !knows_all || json_at(deployment, "metadata.deletionTimestamp"))
        return wait_until(NEVER_MS);

    const struct cached_replica *mismarked =
        service->wanted < replicas ? find_mismarked(cache) : NULL;
    if (mismarked)
        return mark(mismarked);
    if (!service_cache_is_current(service, json_at(deployment, "spec.template")))
        return begin_update(cache);
    if (service->needs_template)
        return correct_template(cache, now_ms);
    if (service->wanted != replicas)
        return deployment_patch_scale(service);
    struct deployment_patch patch = correct_next_image(cache);
    return patch.kind != PATCH_NONE ? patch : unblock_pods(cache, now_ms);
}

/* The replicas come first, since a client may be waiting for one. */
struct deployment_patch deployment_patch_next(struct worker_cache *cache, int64_t now_ms)
{
    struct service_cache *service = &cache->service;
    if (now_ms < service->next_write_ms)
        return wait_until(service->next_write_ms);
    struct deployment_patch patch = next_for_replicas(cache, now_ms);
    if (patch.kind != PATCH_NONE || !service->spec)
        return patch;
    enum service_route route = route_plan_next(cache, now_ms, &patch.wake_ms);
    bool is_serving = service->wanted > 0 || service->diverts;
    if (route != service_route_of(service->service_object.object) ||
        (is_serving && has_lost_service(service)))
        return (struct deployment_patch){ .kind = PATCH_SERVICE, .route = route };
    xstrset(&service->write_error, NULL);
    return patch;
}

/* A failed patch counts as done, since deleting the wrong pod is better than deleting none. */
static void record_mark(struct worker_cache *cache, const struct deployment_patch *patch)
{
    for (size_t i = 0; i < cache->worker_count; i++)
        if (text_equal(cache->workers[i].replica.name, patch->pod))
            cache->workers[i].replica.marked = patch->marks;
}

static void record_image(struct worker_cache *cache, const struct deployment_patch *patch)
{
    for (size_t i = 0; i < cache->worker_count; i++)
        if (text_equal(cache->workers[i].replica.name, patch->pod))
            image_check_record_patch(&cache->image, &cache->workers[i].image);
}

void deployment_patch_record(struct worker_cache *cache, const struct deployment_patch *patch,
                             const char *failure, int64_t now_ms)
{
    struct service_cache *service = &cache->service;
    if (patch->kind == PATCH_DELETION_COST) {
        record_mark(cache, patch);
    } else if (patch->kind == PATCH_IMAGE && !failure) {
        record_image(cache, patch);
    } else if (patch->kind == PATCH_RETRY_PODS) {
        service->next_pod_retry_ms = now_ms + POD_RETRY_INTERVAL_MS;
    } else {
        xstrset(&service->write_error, failure);
        service->needs_template &= failure || patch->kind != PATCH_TEMPLATE;
        if (patch->kind != PATCH_SERVICE)
            service->written = failure ? -1 : patch->replicas;
        service->backoff_ms = MIN(MAX(2 * service->backoff_ms, FIRST_BACKOFF_MS), MAX_BACKOFF_MS);
        service->next_write_ms = now_ms + service->backoff_ms;
    }
}
