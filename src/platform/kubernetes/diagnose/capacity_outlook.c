#include "platform/kubernetes/diagnose/capacity_outlook.h"

#include <string.h>

#include "platform/kubernetes/diagnose/kueue.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/diagnose/scheduling.h"

/* Kueue reports an admission check, such as a request for nodes, once it has reserved quota. */
static enum room assess_queued(const struct pod_evidence *evidence)
{
    if (pod_status_find_event(evidence->events, "UpdatedAdmissionCheck", ""))
        return ROOM_COMING;
    return kueue_lacks_quota(evidence) ? ROOM_REFUSED : ROOM_UNKNOWN;
}

static enum room assess_unschedulable(const struct pod_evidence *evidence)
{
    const json_t *condition = pod_status_condition(evidence->pod, "PodScheduled", "False");
    if (json_text_at(evidence->pod, "status.nominatedNodeName"))
        return ROOM_COMING;
    if (!evidence->events ||
        strcasestr(pod_status_text(condition, "message"), "PersistentVolumeClaim"))
        return ROOM_UNKNOWN;
    if (scheduling_autoscaler_declined(evidence))
        return ROOM_REFUSED;
    return pod_status_find_event(evidence->events, "TriggeredScaleUp|Nominated", "") ? ROOM_COMING
                                                                                     : ROOM_LACKING;
}

enum room capacity_outlook_assess(const struct pod_evidence *evidence)
{
    if (json_text_at(evidence->pod, "spec.nodeName"))
        return ROOM_HELD;
    if (kueue_holds(evidence))
        return assess_queued(evidence);
    if (pod_status_is_unschedulable(evidence->pod))
        return assess_unschedulable(evidence);
    const json_t *failure = pod_status_find_event(evidence->events, "FailedCreate", "");
    return !evidence->pod && strstr(pod_status_text(failure, "message"), "exceeded quota: ")
               ? ROOM_REFUSED
               : ROOM_UNKNOWN;
}
