#include "platform/kubernetes/reconcile/worker_cache.h"

#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status.h"
#include "platform/kubernetes/manifest/image_pinning.h"
#include "platform/kubernetes/names.h"

/* Most pods start sooner, and so cost no request for their events. */
#define FIRST_INQUIRY_MS (3 * SECOND_MS)

void worker_cache_init(struct worker_cache *cache)
{
    *cache = (struct worker_cache){ .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER,
                                    .fleet = { .wanted = -1, .written = -1 } };
}

static void member_free(struct member *member)
{
    json_decref(member->job.object);
    json_decref(member->pod.object);
    json_decref(member->events);
    free(member->obstacle);
    free(member->replica.name);
}

void worker_cache_free(struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->member_count; i++)
        member_free(&cache->members[i]);
    for (size_t i = 0; i < cache->orphan_count; i++)
        free(cache->orphans[i].name);
    free(cache->members);
    free(cache->orphans);
    free(cache->trouble);
    free(cache->fleet.template_id);
    free(cache->fleet.obstacle);
    json_decref(cache->fleet.deployment.object);
    json_decref(cache->fleet.service.object);
    strlist_free(&cache->avoid_nodes);
    strlist_free(&cache->images);
}

struct worker_cache *worker_cache_lock(struct worker_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    return cache;
}

void worker_cache_unlock(struct worker_cache *cache)
{
    pthread_mutex_unlock(&cache->lock);
}

struct member *worker_cache_find(const struct worker_cache *cache, int64_t worker)
{
    for (size_t i = 0; i < cache->member_count; i++)
        if (cache->members[i].worker == worker)
            return &cache->members[i];
    return NULL;
}

struct member *worker_cache_add(struct worker_cache *cache, int64_t worker, int64_t now_ms)
{
    struct member member = { .worker = worker,
                             .joined_ms = now_ms,
                             .unplaced_ms = NEVER_MS,
                             .next_inquiry_ms = now_ms + FIRST_INQUIRY_MS };
    PUSH(cache->members, cache->member_count, member);
    pthread_cond_signal(&cache->changed);
    return &cache->members[cache->member_count - 1];
}

void worker_cache_add_orphan(struct worker_cache *cache, const struct kube_kind *kind,
                             const char *name)
{
    for (size_t i = 0; i < cache->orphan_count; i++)
        if (cache->orphans[i].kind == kind && text_equal(cache->orphans[i].name, name))
            return;
    PUSH(cache->orphans, cache->orphan_count, ((struct orphan){ kind, xstrdup(name) }));
    pthread_cond_signal(&cache->changed);
}

static bool has_finished(const json_t *pod)
{
    const char *phase = json_text_at(pod, "status.phase");
    return text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
}

/* A pod that has finished goes with its Job. One that has not may lie on a dead node, where only
 * force removes it. */
static void disown(struct worker_cache *cache, const struct kube_kind *kind, const json_t *object)
{
    const char *name = json_text_at(object, "metadata.name");
    const json_t *grace = json_at(object, "metadata.deletionGracePeriodSeconds");
    if (name && !has_finished(object) && (!grace || json_integer_value(grace) > 0))
        worker_cache_add_orphan(cache, kind, name);
}

/* The last stray is deleted first. A pod that followed its Job would get its whole grace period. */
void worker_cache_drop(struct worker_cache *cache, struct member *member)
{
    if (!member->job.gone)
        disown(cache, &kube_jobs, member->job.object);
    if (!member->pod.gone)
        disown(cache, &kube_pods, member->pod.object);
    member_free(member);
    size_t after = --cache->member_count - (size_t)(member - cache->members);
    memmove(member, member + 1, after * sizeof(*member));
}

static struct member *find_owner(const struct worker_cache *cache, const json_t *object)
{
    const char *label = json_get_text(json_at(object, "metadata.labels"), LABEL_WORKER);
    int64_t worker;
    return label && number_parse_int(label, &worker) ? worker_cache_find(cache, worker) : NULL;
}

static struct cached_object *cached_object_of(struct member *member, const struct kube_kind *kind)
{
    return kind == &kube_pods ? &member->pod : &member->job;
}

/* A thousand whole pods would take more memory than all else. The copy is deep, so that no thread
 * shares a part of it. */
void worker_cache_sight(struct cached_object *cached_object, const json_t *object, bool deleted)
{
    json_t *kept = json_deep_copy(object);
    json_t *spec = json_object_get(kept, "spec");
    json_object_set_new(kept, "spec",
                        json_pack("{sO* sO*}", "nodeName", json_object_get(spec, "nodeName"),
                                  "suspend", json_object_get(spec, "suspend")));
    static const char *const unread[] = { "annotations", "finalizers", "labels",
                                          "ownerReferences" };
    for (size_t i = 0; i < ARRAY_LEN(unread); i++)
        json_object_del(json_object_get(kept, "metadata"), unread[i]);
    json_decref(cached_object->object);
    *cached_object = (struct cached_object){ kept, deleted };
}

void worker_cache_note_image(struct worker_cache *cache, const json_t *pod)
{
    const char *image = image_pinning_running_image(pod);
    if (image && !strlist_has(&cache->images, image))
        strlist_add(&cache->images, image);
}

void worker_cache_note(struct worker_cache *cache, const struct kube_kind *kind, json_t *object,
                       bool deleted)
{
    struct member *member = find_owner(cache, object);
    struct cached_object *cached_object = member ? cached_object_of(member, kind) : NULL;
    bool is_second = cached_object && cached_object->object &&
                     !json_equal(json_at(cached_object->object, "metadata.uid"),
                                 json_at(object, "metadata.uid"));
    if (cached_object && !is_second && kind == &kube_pods)
        worker_cache_note_image(cache, object);
    if (cached_object && !is_second)
        worker_cache_sight(cached_object, object, deleted);
    else if (!deleted)
        disown(cache, kind, object);
}

void worker_cache_note_all(struct worker_cache *cache, const struct kube_kind *kind,
                           json_t *objects)
{
    for (size_t i = 0; i < cache->member_count; i++) {
        struct member *member = &cache->members[i];
        if (member->replica.name)
            continue;
        struct cached_object *cached_object = cached_object_of(member, kind);
        cached_object->gone = cached_object->object || (member->adopted && kind == &kube_jobs);
        member->unlisted = member->unlisted && kind != &kube_pods;
    }
    for (size_t i = 0; i < json_array_size(objects); i++)
        worker_cache_note(cache, kind, json_array_get(objects, i), false);

    /* A Job that was never seen may have come and gone unwatched. Creating it twice is harmless. */
    for (size_t i = 0; i < cache->member_count && kind == &kube_jobs; i++) {
        struct member *member = &cache->members[i];
        member->wants_job = !member->adopted && !member->job.object && !member->replica.name;
    }
    pthread_cond_signal(&cache->changed);
}

/* The phase lags behind the container, and brings the kubelet's reason for an ending with it. So it
 * is waited for, unless a sidecar may keep it from ever changing. */
enum member_stage member_stage(const struct member *member)
{
    const json_t *pod = member->pod.object;
    const json_t *container = pod_status_container(pod);
    bool exited = json_at(container, "state.terminated");
    bool has_sidecar = json_array_size(json_at(pod, "status.containerStatuses")) > 1;
    if (member->unlisted)
        return MEMBER_COMING; /* Whatever its Job says, its pod may run, or tell why it ended. */
    bool is_deleted = json_at(pod, "metadata.deletionTimestamp");
    if (member->pod.gone || has_finished(pod) || (exited && has_sidecar) ||
        (is_deleted && pod_status_node_lost(pod)))
        return MEMBER_ENDED;
    if (exited || json_at(container, "state.running"))
        return MEMBER_RUNNING; /* even while it is being deleted, since its tasks are saving */
    bool job_failed = json_integer_value(json_at(member->job.object, "status.failed")) > 0;
    return is_deleted || member->job.gone || (job_failed && !pod) ? MEMBER_ENDED : MEMBER_COMING;
}

struct evidence member_evidence(const struct member *member, const struct spec *spec,
                                int64_t now_ms)
{
    return (struct evidence){ spec,
                              .requires_spot = member->requires_spot,
                              .owner = member->job.object,
                              .pod = member->pod.object,
                              .events = member->events,
                              .waited_ms = now_ms - member->joined_ms };
}
