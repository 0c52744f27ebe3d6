#include "platform/kubernetes/reconcile/deployment_patch.h"

#include <inttypes.h>
#include <string.h>

#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/api_errors.h"
#include "platform/kubernetes/diagnose/pod_status.h"
#include "platform/kubernetes/diagnose/scheduling.h"
#include "platform/kubernetes/reconcile/service_cache.h"

#define FIRST_PAUSE_MS 500
#define LONGEST_PAUSE_MS (15 * SECOND_MS)
#define NUDGE_EVERY_MS (15 * SECOND_MS)

#define MOST_UNAVAILABLE "spec.strategy.rollingUpdate.maxUnavailable"

void deployment_patch_free(struct deployment_patch *deployment_patch)
{
    free(deployment_patch->pod);
    json_decref(deployment_patch->patch);
}

static struct deployment_patch wait_until(int64_t wake_ms)
{
    return (struct deployment_patch){ AMEND_NOTHING, .wake_ms = wake_ms };
}

static int64_t deployed(const struct fleet *fleet, const char *path)
{
    return json_integer_value(json_at(fleet->deployment.object, path));
}

static json_t *annotating(const char *key, const char *value)
{
    return json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", key, value);
}

/* No update takes the ready replicas below `floor`. */
static struct deployment_patch scale_with_floor(const struct fleet *fleet, int64_t floor)
{
    return (struct deployment_patch){
        AMEND_SCALE, .replicas = fleet->wanted,
        .patch = json_pack("{s:{s:I, s:{s:{s:I}}}}", "spec", "replicas", (json_int_t)fleet->wanted,
                           "strategy", "rollingUpdate", "maxUnavailable",
                           (json_int_t)MAX(fleet->wanted - floor, 0))
    };
}

/* Once old replicas have been let go first, it is the floor that has to stay as the count changes.
 */
struct deployment_patch rollout_scale(const struct fleet *fleet)
{
    int64_t unavailable = deployed(fleet, MOST_UNAVAILABLE);
    return scale_with_floor(fleet, unavailable > 0 ? deployed(fleet, "spec.replicas") - unavailable
                                                   : fleet->wanted);
}

static struct deployment_patch replace_template(const struct fleet *fleet)
{
    return (struct deployment_patch){ AMEND_TEMPLATE, .replicas = fleet->wanted,
                                      .patch = json_pack(
                                          "{s:{s:o}}", "spec", "template",
                                          annotating(ANNOTATION_TEMPLATE, fleet->template_id)) };
}

static const struct member *find_mismarked(const struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->member_count; i++) {
        const struct member *member = &cache->members[i];
        if (fleet_is_staying(member) && member->replica.surplus != member->replica.marked)
            return member;
    }
    return NULL;
}

static struct deployment_patch mark(const struct replica *replica)
{
    return (struct deployment_patch){
        AMEND_COST, .pod = xstrdup(replica->name), .marks = replica->surplus,
        .patch = annotating(ANNOTATION_COST, replica->surplus ? SURPLUS_COST : NULL)
    };
}

static const char *refusal_of_pods(const struct fleet *fleet)
{
    return json_text_at(pod_status_condition(fleet->deployment.object, "ReplicaFailure", "True"),
                        "message");
}

static bool quota_is_used_up(const struct fleet *fleet)
{
    const char *refusal = refusal_of_pods(fleet);
    AUTO(buf_free) struct buf unread = { 0 };
    return refusal && strstr(refusal, "exceeded quota: ") &&
           api_error_explain_quota(refusal, false, &unread) == OUTLOOK_DELAYED;
}

/* The pods, as an update that lacks room sees them. */
struct muster {
    int64_t ready;
    bool old_holds_room;
    bool old_wastes_room; /* one has a node, and is not ready */
    bool new_lacks_room;
    bool is_moving; /* a pod is about to free its room, or a new one has yet to prove itself */
};

static struct muster take_muster(const struct worker_cache *cache, int64_t now_ms)
{
    struct muster muster = { .new_lacks_room = quota_is_used_up(&cache->fleet) };
    for (size_t i = 0; i < cache->member_count; i++) {
        const struct member *member = &cache->members[i];
        if (!member->replica.name || member_stage(member) == MEMBER_ENDED)
            continue;
        struct evidence evidence = member_evidence(member, cache->fleet.spec, now_ms);
        bool is_placed = json_text_at(member->pod.object, "spec.nodeName");
        bool is_ready = fleet_is_ready(member);
        muster.ready += is_ready;
        muster.is_moving |= !fleet_is_staying(member);
        if (member->replica.is_current) {
            muster.is_moving |= is_placed && !is_ready;
            muster.new_lacks_room |= scheduling_is_crowded_out(&evidence);
        } else {
            muster.old_holds_room |= is_placed;
            muster.old_wastes_room |= is_placed && !is_ready;
        }
    }
    return muster;
}

static bool is_blocked(const struct muster *muster)
{
    return muster->new_lacks_room && muster->old_holds_room && !muster->is_moving;
}

/* One ready replica goes, unless it is the last, or one that is not ready can go in its place. */
static int64_t floor_to_make_room(const struct fleet *fleet, const struct muster *muster)
{
    int64_t ready = MIN(muster->ready, fleet->wanted);
    return ready < 2 || muster->old_wastes_room ? ready : ready - 1;
}

bool rollout_is_cornered(const struct worker_cache *cache, int64_t now_ms)
{
    struct muster muster = take_muster(cache, now_ms);
    return is_blocked(&muster) && muster.ready == 1 && !muster.old_wastes_room;
}

/* The floor is lowered once for each template, so one that never gets ready costs one replica. */
static struct deployment_patch make_room(struct worker_cache *cache, int64_t now_ms)
{
    struct fleet *fleet = &cache->fleet;
    struct muster muster = take_muster(cache, now_ms);
    int64_t floor = floor_to_make_room(fleet, &muster);
    if (!is_blocked(&muster) || floor == fleet->wanted || deployed(fleet, MOST_UNAVAILABLE) > 0) {
        fleet->blocked_ms = 0;
        return wait_until(NEVER_MS);
    }
    if (!fleet->blocked_ms)
        fleet->blocked_ms = now_ms;
    int64_t due_ms =
        fleet->blocked_ms + test_override_int("ROLLOUT_PATIENCE_MS", ROLLOUT_PATIENCE_MS);
    return now_ms < due_ms ? wait_until(due_ms) : scale_with_floor(fleet, floor);
}

/* A ReplicaSet whose pod was refused tries again after a pause that grows to a quarter of an hour,
 * or when it changes. It gets a copy of its Deployment's annotations. */
static struct deployment_patch nudge(int64_t now_ms)
{
    AUTO_FREE char *anything_new = xasprintf("%" PRId64, now_ms);
    return (struct deployment_patch){ AMEND_NUDGE,
                                      .patch = annotating("drover/nudge", anything_new) };
}

static struct deployment_patch help_along(struct worker_cache *cache, int64_t now_ms)
{
    const struct fleet *fleet = &cache->fleet;
    struct deployment_patch deployment_patch = make_room(cache, now_ms);
    if (deployment_patch.kind != AMEND_NOTHING || !refusal_of_pods(fleet))
        return deployment_patch;
    if (now_ms >= fleet->next_nudge_ms)
        return nudge(now_ms);
    return wait_until(MIN(deployment_patch.wake_ms, fleet->next_nudge_ms));
}

bool rollout_owes_stop(const struct fleet *fleet)
{
    return fleet->wanted == 0 && fleet->written != 0;
}

struct deployment_patch rollout_decide(struct worker_cache *cache, int64_t now_ms)
{
    struct fleet *fleet = &cache->fleet;
    const json_t *deployment = fleet->deployment.object;
    int64_t replicas = deployed(fleet, "spec.replicas");
    if (now_ms < fleet->next_write_ms)
        return wait_until(fleet->next_write_ms);
    if (rollout_owes_stop(fleet) || (fleet->wanted == 0 && replicas > 0))
        return rollout_scale(fleet);
    bool knows_all = fleet->pods_listed && (deployment || fleet->deployment.gone);
    if (fleet->wanted <= 0 || !knows_all || json_at(deployment, "metadata.deletionTimestamp"))
        return wait_until(NEVER_MS);

    const struct member *mismarked = fleet->wanted < replicas ? find_mismarked(cache) : NULL;
    if (mismarked)
        return mark(&mismarked->replica);
    if (!fleet_is_current(fleet, json_at(deployment, "spec.template")))
        return replace_template(fleet);
    if (fleet->wanted != replicas)
        return rollout_scale(fleet);
    xstrset(&fleet->obstacle, NULL);
    return help_along(cache, now_ms);
}

/* A mark that fails counts as made: it is better that the wrong pod goes than that none does. */
static void note_mark(struct worker_cache *cache, const struct deployment_patch *deployment_patch)
{
    for (size_t i = 0; i < cache->member_count; i++)
        if (text_equal(cache->members[i].replica.name, deployment_patch->pod))
            cache->members[i].replica.marked = deployment_patch->marks;
}

void rollout_note_write(struct worker_cache *cache, const struct deployment_patch *deployment_patch,
                        const char *failure, int64_t now_ms)
{
    struct fleet *fleet = &cache->fleet;
    if (deployment_patch->kind == AMEND_COST) {
        note_mark(cache, deployment_patch);
    } else if (deployment_patch->kind == AMEND_NUDGE) {
        fleet->next_nudge_ms = now_ms + NUDGE_EVERY_MS;
    } else {
        xstrset(&fleet->obstacle, failure);
        fleet->written = failure ? -1 : deployment_patch->replicas;
        fleet->pause_ms = MIN(MAX(2 * fleet->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
        fleet->next_write_ms = now_ms + fleet->pause_ms;
    }
}
