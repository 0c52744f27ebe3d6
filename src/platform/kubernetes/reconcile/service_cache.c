#include "platform/kubernetes/reconcile/service_cache.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status.h"

/* A quota's count follows a pod's deletion within about this long. */
#define RECOUNT_MS 500

void fleet_init(struct fleet *fleet, const struct pod_plan *model, const char *agent_address)
{
    fleet->spec = model->spec;
    fleet->template_id = xasprintf("revision %" PRId64 ", secrets %" PRId64 ", coordinator %s",
                                   model->revision, model->edition, agent_address);
}

static const char *annotation(const json_t *object, const char *key)
{
    return json_get_text(json_at(object, "metadata.annotations"), key);
}

bool fleet_is_current(const struct fleet *fleet, const json_t *template)
{
    return text_equal(annotation(template, ANNOTATION_TEMPLATE), fleet->template_id);
}

bool fleet_is_staying(const struct member *member)
{
    return member->replica.name && member->pod.object && !member->dismissed &&
           !json_at(member->pod.object, "metadata.deletionTimestamp") &&
           member_stage(member) != MEMBER_ENDED;
}

bool fleet_is_ready(const struct member *member)
{
    return fleet_is_staying(member) && pod_status_condition(member->pod.object, "Ready", "True");
}

static struct member *find_or_add(struct worker_cache *cache, const char *pod, int64_t now_ms)
{
    for (size_t i = 0; i < cache->member_count; i++)
        if (text_equal(cache->members[i].replica.name, pod))
            return &cache->members[i];
    struct member *member = worker_cache_add(cache, 0, now_ms);
    member->replica.name = xstrdup(pod);
    member->unlisted = !cache->fleet.pods_listed;
    member->pod.gone = cache->fleet.pods_listed;
    return member;
}

static void note_pod(struct worker_cache *cache, const json_t *pod, bool deleted, int64_t now_ms)
{
    const char *label = json_get_text(json_at(pod, "metadata.labels"), LABEL_REVISION);
    int64_t revision;
    if (!label || !number_parse_int(label, &revision))
        return;
    struct member *member = find_or_add(cache, pod_status_text(pod, "metadata.name"), now_ms);
    if (!member->pod.object)
        member->replica.marked = text_equal(annotation(pod, ANNOTATION_COST), SURPLUS_COST);
    member->replica.revision = revision;
    member->replica.is_current = fleet_is_current(&cache->fleet, pod);
    if (member->replica.is_current)
        worker_cache_note_image(cache, pod);
    worker_cache_sight(&member->pod, pod, deleted);
    if (deleted)
        cache->fleet.next_nudge_ms = now_ms + RECOUNT_MS;
}

static void forget_the_gone(struct worker_cache *cache)
{
    for (size_t i = cache->member_count; i-- > 0;)
        if (!cache->members[i].worker && cache->members[i].pod.gone)
            worker_cache_drop(cache, &cache->members[i]);
}

static void write_at_once(struct fleet *fleet)
{
    fleet->pause_ms = 0;
    fleet->next_write_ms = 0;
}

/* NULL says that there is none. */
static void note_single(struct fleet *fleet, const struct kube_kind *kind, const json_t *object)
{
    struct cached_object *cached_object =
        kind == &kube_services ? &fleet->service : &fleet->deployment;
    json_decref(cached_object->object);
    *cached_object = (struct cached_object){ json_deep_copy(object), !object };
    if (kind == &kube_deployments)
        write_at_once(fleet);
}

void fleet_note(struct worker_cache *cache, const struct kube_kind *kind, const json_t *object,
                bool deleted, int64_t now_ms)
{
    if (kind == &kube_pods)
        note_pod(cache, object, deleted, now_ms);
    else
        note_single(&cache->fleet, kind, deleted ? NULL : object);
    forget_the_gone(cache);
    pthread_cond_signal(&cache->changed);
}

static void note_all_pods(struct worker_cache *cache, const json_t *pods, int64_t now_ms)
{
    cache->fleet.pods_listed = true;
    for (size_t i = 0; i < cache->member_count; i++) {
        struct member *member = &cache->members[i];
        if (member->replica.name) {
            member->unlisted = false;
            member->pod.gone = true;
        }
    }
    for (size_t i = 0; i < json_array_size(pods); i++)
        note_pod(cache, json_array_get(pods, i), false, now_ms);
    forget_the_gone(cache);
}

void fleet_note_all(struct worker_cache *cache, const struct kube_kind *kind, const json_t *objects,
                    int64_t now_ms)
{
    if (kind == &kube_pods)
        note_all_pods(cache, objects, now_ms);
    else
        note_single(&cache->fleet, kind, json_array_get(objects, 0));
    pthread_cond_signal(&cache->changed);
}

void fleet_set_replicas(struct worker_cache *cache, const struct desired_replicas *desired_replicas)
{
    for (size_t i = 0; i < desired_replicas->replica_slot_count; i++) {
        const struct replica_slot *replica_slot = &desired_replicas->replica_slots[i];
        struct member *member = worker_cache_find(cache, replica_slot->worker);
        if (member)
            member->replica.surplus = replica_slot->surplus;
    }
    if (cache->fleet.wanted == desired_replicas->replicas)
        return;
    cache->fleet.wanted = desired_replicas->replicas;
    write_at_once(&cache->fleet);
    pthread_cond_signal(&cache->changed);
}

/* One that has failed already is handed over too, so that the cause is told. */
const struct member *fleet_find_new_replica(const struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->member_count; i++) {
        const struct member *member = &cache->members[i];
        if (!member->worker && !member->dismissed &&
            !json_at(member->pod.object, "metadata.deletionTimestamp"))
            return member;
    }
    return NULL;
}

void fleet_adopt(struct worker_cache *cache, int64_t worker, const char *pod, int64_t now_ms)
{
    find_or_add(cache, pod ? pod : "", now_ms)->worker = worker;
    pthread_cond_signal(&cache->changed);
}

void fleet_let_go(struct worker_cache *cache, struct member *member)
{
    member->worker = 0;
    member->dismissed = true;
    if (!member->pod.gone)
        worker_cache_add_orphan(cache, &kube_pods, member->replica.name);
    forget_the_gone(cache);
}
