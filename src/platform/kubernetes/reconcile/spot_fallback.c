#include "platform/kubernetes/reconcile/spot_fallback.h"

#include "base/number.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/diagnose/scheduling.h"

bool spot_fallback_requires_spot(const struct spot_fallback *fallback, const struct spec *spec,
                                 int64_t now_ms)
{
    return spec->resources.spot == SPOT_PREFERRED && now_ms >= fallback->active_until_ms;
}

/* A wait for a quota, a queue or an image would be no shorter on another node. */
static bool lacks_a_node(const json_t *pod)
{
    return pod_status_is(pod_status_condition(pod, "PodScheduled", "False"), "reason",
                         "Unschedulable");
}

bool spot_fallback_is_due(struct spot_fallback *fallback, const struct pod_evidence *evidence,
                          int64_t *unschedulable_since_ms, int64_t now_ms, struct buf *out)
{
    if (!lacks_a_node(evidence->pod))
        return false;
    *unschedulable_since_ms = MIN(*unschedulable_since_ms, now_ms);
    if (now_ms < fallback->active_until_ms) {
        buf_adds(out, "found no spot node either, and gives way to one that may take any node");
        return true;
    }

    bool refused = scheduling_autoscaler_declined(evidence);
    if (!refused && now_ms - *unschedulable_since_ms < fallback->wait_ms)
        return false;
    fallback->active_until_ms = now_ms + SPOT_FALLBACK_MS;
    buf_adds(out, refused ? "found no spot node, and the autoscaler cannot add one"
                          : "found no spot node in ");
    if (!refused)
        number_add_duration(out, fallback->wait_ms);
    buf_adds(out, "; new workers may take ordinary nodes too, for the next ");
    number_add_duration(out, SPOT_FALLBACK_MS);
    return true;
}
