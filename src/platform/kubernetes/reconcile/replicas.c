#include "platform/kubernetes/reconcile/replicas.h"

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
    return fleet_is_staying(member) && clue_condition(member->pod.object, "Ready", "True");
}

static struct member *find_or_add(struct roster *roster, const char *pod, int64_t now_ms)
{
    for (size_t i = 0; i < roster->member_count; i++)
        if (text_equal(roster->members[i].replica.name, pod))
            return &roster->members[i];
    struct member *member = roster_add(roster, 0, now_ms);
    member->replica.name = xstrdup(pod);
    member->unlisted = !roster->fleet.pods_listed;
    member->pod.gone = roster->fleet.pods_listed;
    return member;
}

static void note_pod(struct roster *roster, const json_t *pod, bool deleted, int64_t now_ms)
{
    const char *label = json_get_text(json_at(pod, "metadata.labels"), LABEL_REVISION);
    int64_t revision;
    if (!label || !number_parse_int(label, &revision))
        return;
    struct member *member = find_or_add(roster, clue_text(pod, "metadata.name"), now_ms);
    if (!member->pod.object)
        member->replica.marked = text_equal(annotation(pod, ANNOTATION_COST), SURPLUS_COST);
    member->replica.revision = revision;
    member->replica.is_current = fleet_is_current(&roster->fleet, pod);
    if (member->replica.is_current)
        roster_note_image(roster, pod);
    roster_sight(&member->pod, pod, deleted);
    if (deleted)
        roster->fleet.next_nudge_ms = now_ms + RECOUNT_MS;
}

static void forget_the_gone(struct roster *roster)
{
    for (size_t i = roster->member_count; i-- > 0;)
        if (!roster->members[i].worker && roster->members[i].pod.gone)
            roster_drop(roster, &roster->members[i]);
}

static void write_at_once(struct fleet *fleet)
{
    fleet->pause_ms = 0;
    fleet->next_write_ms = 0;
}

/* NULL says that there is none. */
static void note_single(struct fleet *fleet, const struct kube_kind *kind, const json_t *object)
{
    struct sighting *sighting = kind == &kube_services ? &fleet->service : &fleet->deployment;
    json_decref(sighting->object);
    *sighting = (struct sighting){ json_deep_copy(object), !object };
    if (kind == &kube_deployments)
        write_at_once(fleet);
}

void fleet_note(struct roster *roster, const struct kube_kind *kind, const json_t *object,
                bool deleted, int64_t now_ms)
{
    if (kind == &kube_pods)
        note_pod(roster, object, deleted, now_ms);
    else
        note_single(&roster->fleet, kind, deleted ? NULL : object);
    forget_the_gone(roster);
    pthread_cond_signal(&roster->changed);
}

static void note_all_pods(struct roster *roster, const json_t *pods, int64_t now_ms)
{
    roster->fleet.pods_listed = true;
    for (size_t i = 0; i < roster->member_count; i++) {
        struct member *member = &roster->members[i];
        if (member->replica.name) {
            member->unlisted = false;
            member->pod.gone = true;
        }
    }
    for (size_t i = 0; i < json_array_size(pods); i++)
        note_pod(roster, json_array_get(pods, i), false, now_ms);
    forget_the_gone(roster);
}

void fleet_note_all(struct roster *roster, const struct kube_kind *kind, const json_t *objects,
                    int64_t now_ms)
{
    if (kind == &kube_pods)
        note_all_pods(roster, objects, now_ms);
    else
        note_single(&roster->fleet, kind, json_array_get(objects, 0));
    pthread_cond_signal(&roster->changed);
}

void fleet_line_up(struct roster *roster, const struct lineup *lineup)
{
    for (size_t i = 0; i < lineup->seat_count; i++) {
        const struct seat *seat = &lineup->seats[i];
        struct member *member = roster_find(roster, seat->worker);
        if (member)
            member->replica.surplus = seat->surplus;
    }
    if (roster->fleet.wanted == lineup->replicas)
        return;
    roster->fleet.wanted = lineup->replicas;
    write_at_once(&roster->fleet);
    pthread_cond_signal(&roster->changed);
}

/* One that has failed already is handed over too, so that the cause is told. */
const struct member *fleet_find_newcomer(const struct roster *roster)
{
    for (size_t i = 0; i < roster->member_count; i++) {
        const struct member *member = &roster->members[i];
        if (!member->worker && !member->dismissed &&
            !json_at(member->pod.object, "metadata.deletionTimestamp"))
            return member;
    }
    return NULL;
}

void fleet_adopt(struct roster *roster, int64_t worker, const char *pod, int64_t now_ms)
{
    find_or_add(roster, pod ? pod : "", now_ms)->worker = worker;
    pthread_cond_signal(&roster->changed);
}

void fleet_let_go(struct roster *roster, struct member *member)
{
    member->worker = 0;
    member->dismissed = true;
    if (!member->pod.gone)
        roster_add_stray(roster, &kube_pods, member->replica.name);
    forget_the_gone(roster);
}
