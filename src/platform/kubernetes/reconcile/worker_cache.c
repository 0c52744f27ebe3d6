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

void roster_init(struct roster *roster)
{
    *roster = (struct roster){ .lock = PTHREAD_MUTEX_INITIALIZER,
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

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->member_count; i++)
        member_free(&roster->members[i]);
    for (size_t i = 0; i < roster->stray_count; i++)
        free(roster->strays[i].name);
    free(roster->members);
    free(roster->strays);
    free(roster->trouble);
    free(roster->fleet.template_id);
    free(roster->fleet.obstacle);
    json_decref(roster->fleet.deployment.object);
    json_decref(roster->fleet.service.object);
    strlist_free(&roster->avoid_nodes);
    strlist_free(&roster->images);
}

struct roster *roster_lock(struct roster *roster)
{
    pthread_mutex_lock(&roster->lock);
    return roster;
}

void roster_unlock(struct roster *roster)
{
    pthread_mutex_unlock(&roster->lock);
}

struct member *roster_find(const struct roster *roster, int64_t worker)
{
    for (size_t i = 0; i < roster->member_count; i++)
        if (roster->members[i].worker == worker)
            return &roster->members[i];
    return NULL;
}

struct member *roster_add(struct roster *roster, int64_t worker, int64_t now_ms)
{
    struct member member = { .worker = worker,
                             .joined_ms = now_ms,
                             .unplaced_ms = NEVER_MS,
                             .next_inquiry_ms = now_ms + FIRST_INQUIRY_MS };
    PUSH(roster->members, roster->member_count, member);
    pthread_cond_signal(&roster->changed);
    return &roster->members[roster->member_count - 1];
}

void roster_add_stray(struct roster *roster, const struct kube_kind *kind, const char *name)
{
    for (size_t i = 0; i < roster->stray_count; i++)
        if (roster->strays[i].kind == kind && text_equal(roster->strays[i].name, name))
            return;
    PUSH(roster->strays, roster->stray_count, ((struct stray){ kind, xstrdup(name) }));
    pthread_cond_signal(&roster->changed);
}

static bool has_finished(const json_t *pod)
{
    const char *phase = json_text_at(pod, "status.phase");
    return text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
}

/* A pod that has finished goes with its Job. One that has not may lie on a dead node, where only
 * force removes it. */
static void disown(struct roster *roster, const struct kube_kind *kind, const json_t *object)
{
    const char *name = json_text_at(object, "metadata.name");
    const json_t *grace = json_at(object, "metadata.deletionGracePeriodSeconds");
    if (name && !has_finished(object) && (!grace || json_integer_value(grace) > 0))
        roster_add_stray(roster, kind, name);
}

/* The last stray is deleted first. A pod that followed its Job would get its whole grace period. */
void roster_drop(struct roster *roster, struct member *member)
{
    if (!member->job.gone)
        disown(roster, &kube_jobs, member->job.object);
    if (!member->pod.gone)
        disown(roster, &kube_pods, member->pod.object);
    member_free(member);
    size_t after = --roster->member_count - (size_t)(member - roster->members);
    memmove(member, member + 1, after * sizeof(*member));
}

static struct member *find_owner(const struct roster *roster, const json_t *object)
{
    const char *label = json_get_text(json_at(object, "metadata.labels"), LABEL_WORKER);
    int64_t worker;
    return label && number_parse_int(label, &worker) ? roster_find(roster, worker) : NULL;
}

static struct sighting *sighting_of(struct member *member, const struct kube_kind *kind)
{
    return kind == &kube_pods ? &member->pod : &member->job;
}

/* A thousand whole pods would take more memory than all else. The copy is deep, so that no thread
 * shares a part of it. */
void roster_sight(struct sighting *sighting, const json_t *object, bool deleted)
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
    json_decref(sighting->object);
    *sighting = (struct sighting){ kept, deleted };
}

void roster_note_image(struct roster *roster, const json_t *pod)
{
    const char *image = pinning_find_image(pod);
    if (image && !strlist_has(&roster->images, image))
        strlist_add(&roster->images, image);
}

void roster_note(struct roster *roster, const struct kube_kind *kind, json_t *object, bool deleted)
{
    struct member *member = find_owner(roster, object);
    struct sighting *sighting = member ? sighting_of(member, kind) : NULL;
    bool is_second =
        sighting && sighting->object &&
        !json_equal(json_at(sighting->object, "metadata.uid"), json_at(object, "metadata.uid"));
    if (sighting && !is_second && kind == &kube_pods)
        roster_note_image(roster, object);
    if (sighting && !is_second)
        roster_sight(sighting, object, deleted);
    else if (!deleted)
        disown(roster, kind, object);
}

void roster_note_all(struct roster *roster, const struct kube_kind *kind, json_t *objects)
{
    for (size_t i = 0; i < roster->member_count; i++) {
        struct member *member = &roster->members[i];
        if (member->replica.name)
            continue;
        struct sighting *sighting = sighting_of(member, kind);
        sighting->gone = sighting->object || (member->adopted && kind == &kube_jobs);
        member->unlisted = member->unlisted && kind != &kube_pods;
    }
    for (size_t i = 0; i < json_array_size(objects); i++)
        roster_note(roster, kind, json_array_get(objects, i), false);

    /* A Job that was never seen may have come and gone unwatched. Creating it twice is harmless. */
    for (size_t i = 0; i < roster->member_count && kind == &kube_jobs; i++) {
        struct member *member = &roster->members[i];
        member->wants_job = !member->adopted && !member->job.object && !member->replica.name;
    }
    pthread_cond_signal(&roster->changed);
}

/* The phase lags behind the container, and brings the kubelet's reason for an ending with it. So it
 * is waited for, unless a sidecar may keep it from ever changing. */
enum member_stage member_stage(const struct member *member)
{
    const json_t *pod = member->pod.object;
    const json_t *container = clue_container(pod);
    bool exited = json_at(container, "state.terminated");
    bool has_sidecar = json_array_size(json_at(pod, "status.containerStatuses")) > 1;
    if (member->unlisted)
        return MEMBER_COMING; /* Whatever its Job says, its pod may run, or tell why it ended. */
    bool is_deleted = json_at(pod, "metadata.deletionTimestamp");
    if (member->pod.gone || has_finished(pod) || (exited && has_sidecar) ||
        (is_deleted && clue_node_lost(pod)))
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
                              .insists_on_spot = member->insists_on_spot,
                              .owner = member->job.object,
                              .pod = member->pod.object,
                              .events = member->events,
                              .waited_ms = now_ms - member->joined_ms };
}
