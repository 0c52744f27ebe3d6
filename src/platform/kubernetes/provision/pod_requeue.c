#include "platform/kubernetes/provision/pod_requeue.h"

#include <string.h>

#include "base/clock.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"

#define ANNOTATION_REQUEUE "drover/requeue"
#define INTERVAL_MS (5 * SECOND_MS)

/* The scheduler requeues a pod for any change to one of its claims, whereas since Kubernetes 1.32
 * it ignores a new annotation on the pod itself. The claim may be the user's own, so the change is
 * undone. */
static void touch_claim(struct kube *kube, const char *name)
{
    AUTO_JSON json_t *add =
        json_pack("{s{s{ss}}}", "metadata", "annotations", ANNOTATION_REQUEUE, "");
    AUTO_JSON json_t *undo = json_pack("{s{s{sn}}}", "metadata", "annotations", ANNOTATION_REQUEUE);
    struct error ignored; /* The scheduler's own retry remains. */
    if (kube_patch(kube, &kube_claims, name, add, NULL, &ignored) < 0 ||
        kube_patch(kube, &kube_claims, name, undo, NULL, &ignored) < 0)
        return;
}

/* Returns one of the pod's claims if all of them exist and, with `must_be_bound`, are bound. */
static const char *find_ready_claim(struct kube *kube, const json_t *pod, bool must_be_bound)
{
    const json_t *volumes = json_at(pod, "spec.volumes");
    const char *found = NULL;
    for (size_t i = 0; i < json_array_size(volumes); i++) {
        const char *name =
            json_text_at(json_array_get(volumes, i), "persistentVolumeClaim.claimName");
        if (!name)
            continue;
        AUTO_JSON json_t *claim = NULL;
        struct error ignored; /* The pod's diagnosis names a claim that is missing. */
        if (kube_get(kube, &kube_claims, name, &claim, &ignored) < 0 ||
            json_at(claim, "metadata.deletionTimestamp") ||
            (must_be_bound && !pod_status_is(claim, "status.phase", "Bound")))
            return NULL;
        found = name;
    }
    return found;
}

static const char *refusal_of(const json_t *pod)
{
    return pod_status_text(pod_status_condition(pod, "PodScheduled", "False"), "message");
}

static bool had_unbound_claim(const json_t *pod)
{
    return strstr(refusal_of(pod), "unbound immediate");
}

bool pod_requeue_awaits_claim(const json_t *pod)
{
    const char *refusal = refusal_of(pod);
    return had_unbound_claim(pod) ||
           (strstr(refusal, "persistentvolumeclaim \"") && strstr(refusal, "\" not found"));
}

bool pod_requeue_if_missed(struct kube *kube, const json_t *pod, int64_t *next_ms)
{
    if (!pod_requeue_awaits_claim(pod))
        return false;
    const char *claim = find_ready_claim(kube, pod, had_unbound_claim(pod));
    if (claim && clock_steady_ms() >= *next_ms) {
        touch_claim(kube, claim);
        *next_ms = clock_steady_ms() + INTERVAL_MS;
    }
    return claim != NULL;
}
