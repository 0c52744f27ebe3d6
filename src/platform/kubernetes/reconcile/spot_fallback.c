#include "platform/kubernetes/reconcile/spot_fallback.h"

#include "base/number.h"
#include "platform/kubernetes/diagnose/capacity_outlook.h"
#include "platform/kubernetes/diagnose/kueue.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/diagnose/scheduling.h"

bool spot_fallback_requires_spot(const struct spot_fallback *fallback, const struct spec *spec,
                                 int64_t now_ms)
{
    return spec->resources.spot == SPOT_PREFERRED && now_ms >= fallback->active_until_ms;
}

/* A wait for a namespace's quota or an image would be no shorter on another node. One in a queue
 * may be, since each flavor has a quota of its own. */
static bool lacks_a_node(const struct pod_evidence *evidence)
{
    return pod_status_is_unschedulable(evidence->pod) || kueue_holds(evidence);
}

/* The rest of a gang may be holding nodes meanwhile, so its worker waits only for as long as an
 * autoscaler takes to react. */
static int64_t choose_wait_ms(const struct spot_fallback *fallback,
                              const struct pod_evidence *evidence)
{
    bool is_in_gang = evidence->spec && evidence->spec->nodes > 1;
    return is_in_gang && capacity_outlook_assess(evidence) == ROOM_LACKING
               ? MIN(fallback->wait_ms, MINUTE_MS)
               : fallback->wait_ms;
}

bool spot_fallback_is_due(struct spot_fallback *fallback, const struct pod_evidence *evidence,
                          int64_t *unschedulable_since_ms, int64_t now_ms, struct buf *out)
{
    if (!lacks_a_node(evidence))
        return false;
    *unschedulable_since_ms = MIN(*unschedulable_since_ms, now_ms);
    if (now_ms < fallback->active_until_ms) {
        buf_adds(out, "found no spot node either, and gives way to one that needs none");
        return true;
    }

    bool refused = scheduling_autoscaler_declined(evidence) || kueue_has_no_flavor(evidence);
    int64_t wait_ms = choose_wait_ms(fallback, evidence);
    if (!refused && now_ms - *unschedulable_since_ms < wait_ms)
        return false;
    fallback->active_until_ms = now_ms + SPOT_FALLBACK_MS;
    buf_adds(out, !refused ? "found no spot node in "
                  : kueue_holds(evidence)
                      ? "found no spot flavor in its queue"
                      : "found no spot node, and the autoscaler cannot add one");
    if (!refused)
        number_add_duration(out, wait_ms);
    buf_adds(out, "; new workers may take ordinary nodes too, for the next ");
    number_add_duration(out, SPOT_FALLBACK_MS);
    return true;
}

bool spot_fallback_accepts_spot(const struct spot_fallback *fallback, int64_t now_ms)
{
    return now_ms < fallback->accepts_spot_until_ms;
}

bool spot_fallback_must_accept_spot(struct spot_fallback *fallback,
                                    const struct pod_evidence *evidence,
                                    int64_t *unschedulable_since_ms, int64_t now_ms,
                                    struct buf *out)
{
    if (!lacks_a_node(evidence))
        return false;
    *unschedulable_since_ms = MIN(*unschedulable_since_ms, now_ms);
    bool prefers_spot = evidence->spec->resources.spot == SPOT_PREFERRED;
    if (!kueue_has_no_flavor(evidence) && !scheduling_only_spot_is_offered(evidence) &&
        (!prefers_spot || now_ms - *unschedulable_since_ms < fallback->wait_ms))
        return false;
    fallback->accepts_spot_until_ms = prefers_spot ? fallback->active_until_ms : NEVER_MS;
    buf_adds(out, "was offered no on-demand node; new workers may take spot nodes, and Karpenter "
                  "may move them");
    if (!prefers_spot)
        buf_adds(out, " (`resources.spot: false` would wait instead)");
    return true;
}
