/* Follows a pod from its owner to its running container, and names the step that holds it up. */
#include "platform/kubernetes/diagnose/pod_diagnosis.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/api_errors.h"
#include "platform/kubernetes/diagnose/container_ending.h"
#include "platform/kubernetes/diagnose/image_pull.h"
#include "platform/kubernetes/diagnose/kube_message.h"
#include "platform/kubernetes/diagnose/kueue.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/diagnose/scheduling.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/names.h"

#define LONG_WAIT_MS (2 * MINUTE_MS)

bool diagnose_waited_long(const struct pod_evidence *evidence)
{
    return evidence->waited_ms >= LONG_WAIT_MS;
}

enum start_state diagnose_conclude(struct buf *out, enum start_state start_state,
                                   const char *format, ...)
{
    AUTO(buf_free) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    text_add_printable(out, buf_str(&text), text.len);
    return start_state;
}

static const char *override_key(const struct pod_evidence *evidence)
{
    const char *part = json_get_text(json_at(evidence->owner, "metadata.labels"), LABEL_PART);
    return evidence->is_coordinator || text_equal(part, PART_VOLUME_HELPER) ? "coordinator_pod"
                                                                            : "pod";
}

/* No dry run can be made here, so the key is a guess from the parts of a pod that the words name.
 */
static enum start_state explain_refusal(const struct pod_evidence *evidence, const char *refusal,
                                        struct buf *out)
{
    static const struct {
        const char *words;
        const char *advice;
    } keys[] = {
        { "image|registry", "`image` or " },
        { "volume", "`volumes` or " },
        { "cpu|CPU|memory|gpu|GPU|storage|limit", "`resources` or " },
        { "", "" },
    };
    AUTO_FREE char *words = api_error_quote(refusal);
    if (!api_error_is_policy(refusal))
        return diagnose_conclude(out, POD_DELAYED,
                                 "its pod cannot be created: %s; Kubernetes will try again", words);
    if (evidence->is_coordinator)
        return diagnose_conclude(
            out, POD_BLOCKED,
            "the cluster refuses its pod: %s; `coordinator_pod` changes that pod when a run is "
            "started or rendered, and `kubectl edit deployment %s` changes it now",
            words, pod_status_text(evidence->owner, "metadata.name"));
    size_t i = 0;
    while (!kube_message_contains_any(words, keys[i].words))
        i++;
    return diagnose_conclude(out, POD_BLOCKED, "the cluster refuses its pod: %s; change %s`pod`",
                             words, keys[i].advice);
}

static enum start_state explain_missing_pod(const struct pod_evidence *evidence, struct buf *out)
{
    const char *failure = pod_status_create_failure(
        evidence->owner, evidence->is_coordinator ? NULL : evidence->events);
    if (!failure)
        return diagnose_conclude(out, POD_STARTING, "creating its pod");
    const char *reason = api_error_reason(failure);
    if (api_error_is_quota(reason))
        return api_error_explain_quota(reason, evidence->is_coordinator, out);
    if (strstr(reason, "error looking up service account"))
        return diagnose_conclude(out, diagnose_waited_long(evidence) ? POD_BLOCKED : POD_DELAYED,
                                 "its service account does not exist; check `%s`",
                                 evidence->is_coordinator ? "service_account" : "pod");
    return explain_refusal(evidence, failure, out);
}

static enum start_state explain_own_claim(const struct pod_evidence *evidence, struct buf *out)
{
    if (pod_status_find_event(evidence->events, "FailedBinding", "no storage class is set") &&
        pod_status_is(evidence->claim, "spec.storageClassName", ""))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "the cluster has no default storage class; name one in "
                                 "`storage.class`");
    const char *failure = pod_status_text(
        pod_status_find_event(evidence->events, "ProvisioningFailed", ""), "message");
    if (text_after(failure, "storageclass.") && strstr(failure, "not found"))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "there is no storage class \"%s\"; change `storage.class`",
                                 pod_status_text(evidence->claim, "spec.storageClassName"));
    if (*failure)
        return diagnose_conclude(out, POD_DELAYED,
                                 "the run's volume cannot be made: %.*s; check `storage`",
                                 QUOTED(failure));
    if (diagnose_waited_long(evidence))
        return diagnose_conclude(
            out, POD_DELAYED,
            "nothing has provided the run's volume; check that the driver of its "
            "class is installed, or change `storage.class`");
    return diagnose_conclude(out, POD_STARTING, "making the run's volume");
}

static enum start_state explain_missing_claim(const struct pod_evidence *evidence,
                                              const char *message, struct buf *out)
{
    AUTO_FREE char *claim = kube_message_extract(message, "persistentvolumeclaim \"", "\"");
    if (!evidence->is_coordinator ||
        (evidence->claim && !pod_status_is(evidence->claim, "metadata.name", claim)))
        return diagnose_conclude(
            out, POD_BLOCKED, "the namespace has no usable claim \"%s\"; check `volumes`", claim);
    if (!diagnose_waited_long(evidence)) /* the scheduler may not have seen a new one yet */
        return diagnose_conclude(out, POD_STARTING, "looking for the run's volume");
    return diagnose_conclude(
        out, POD_BLOCKED,
        "the run's volume is gone, and its results with it; `drover rm` removes "
        "the rest");
}

static enum start_state explain_no_node(const struct pod_evidence *evidence, struct buf *out)
{
    const json_t *unscheduled = pod_status_condition(evidence->pod, "PodScheduled", "False");
    const char *message = pod_status_text(unscheduled, "message");
    bool unbound = kube_message_contains_any(message, "unbound immediate|binding volumes");
    if (pod_status_is(unscheduled, "reason", "SchedulingGated"))
        return diagnose_conclude(out, POD_DELAYED, "queued until the cluster lifts its gate");
    if (strstr(message, "persistentvolumeclaim \""))
        return explain_missing_claim(evidence, message, out);
    if (evidence->is_coordinator && !pod_status_is(evidence->claim, "status.phase", "Bound") &&
        (unbound || (!unscheduled && pod_status_is(evidence->claim, "status.phase", "Pending"))))
        return explain_own_claim(evidence, out);
    if (unbound)
        return diagnose_conclude(out, POD_DELAYED,
                                 "a claim in `volumes` is not bound to a volume; `kubectl describe "
                                 "pvc` tells why");
    if (kube_message_contains_any(
            message, "volume node affinity conflict|PersistentVolume's node affinity") &&
        !strstr(message, "Insufficient "))
        return diagnose_conclude(
            out, POD_DELAYED,
            "no node that it may use can reach its volume; wait for a node in the "
            "volume's zone, or add one");
    if (!unscheduled)
        return diagnose_conclude(out, POD_STARTING, "looking for a node");
    return scheduling_explain(evidence, message, out);
}

/* `end` is a container's `terminated` state. */
static enum start_state explain_crash(const struct pod_evidence *evidence, const json_t *end,
                                      struct buf *out)
{
    const char *last_line = kube_message_last_line(pod_status_text(end, "message"));
    if (strstr(last_line, "exec format error"))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "its node cannot run programs for " HOST_ARCHITECTURE
                                 "; use a drover "
                                 "that is built for the cluster's processors");
    AUTO(buf_free) struct buf problem = { 0 };
    if (container_ending_lacks_gpu(evidence->pod, &problem))
        return diagnose_conclude(out, POD_DELAYED, "it cannot see its GPU: %s", buf_str(&problem));
    if (container_ending_is_out_of_memory(end))
        return diagnose_conclude(out, POD_DELAYED, "it ran out of memory; %s",
                                 evidence->is_coordinator
                                     ? "raise its limit with `coordinator_pod` in a new run"
                                     : "raise `resources.memory`");
    if (pod_status_is(end, "reason", "StartError"))
        return diagnose_conclude(out, POD_DELAYED, "its container cannot start: %.*s; check `%s`",
                                 QUOTED(last_line), image_pull_key(evidence));
    return diagnose_conclude(out, POD_DELAYED, "it exited with status %d%s%.*s%s",
                             (int)json_get_int(end, "exitCode"), *last_line ? ": " : "",
                             QUOTED(last_line),
                             evidence->is_coordinator ? "; Kubernetes will start it again" : "");
}

static enum start_state explain_bad_config(const struct pod_evidence *evidence, const char *message,
                                           struct buf *out)
{
    if (strstr(message, "runAsNonRoot"))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "it may not run as the image's user; set "
                                 "`%s.spec.securityContext.runAsUser`",
                                 override_key(evidence));
    bool final = kube_message_contains_any(message, "not found|couldn't find key");
    return diagnose_conclude(out, final ? POD_BLOCKED : POD_DELAYED,
                             "its container cannot be set up: %.*s; check `secrets` and `pod`",
                             QUOTED(message));
}

static enum start_state explain_container(const struct pod_evidence *evidence,
                                          const json_t *container, struct buf *out)
{
    const char *reason = pod_status_text(container, "state.waiting.reason");
    const char *message = pod_status_text(container, "state.waiting.message");
    if (kube_message_contains_any(reason, "ErrImagePull|ImagePullBackOff"))
        return image_pull_explain(evidence, container, out);
    if (text_equal(reason, "InvalidImageName"))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "\"%s\" is not the name of an image; change `%s`",
                                 pod_status_text(container, "image"), image_pull_key(evidence));
    if (text_equal(reason, "ErrImageNeverPull"))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "the node lacks the image %s, and may not pull it; change "
                                 "imagePullPolicy in `pod`",
                                 pod_status_text(container, "image"));
    if (text_equal(reason, "CreateContainerConfigError"))
        return explain_bad_config(evidence, message, out);
    if (strstr(message, "invalid UTF-8"))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "a variable in `secrets` is not UTF-8 text; pass it in base64");
    if (json_at(container, "lastState.terminated"))
        return explain_crash(evidence, json_at(container, "lastState.terminated"), out);
    return diagnose_conclude(out, POD_DELAYED, "its container cannot start (%s): %.*s", reason,
                             QUOTED(message));
}

/* Returns the status of the first container that waits because of an error, or NULL. */
static const json_t *stuck_container(const json_t *pod)
{
    static const char *const lists[] = { "status.initContainerStatuses",
                                         "status.containerStatuses" };
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        const json_t *list = json_at(pod, lists[i]);
        for (size_t j = 0; j < json_array_size(list); j++) {
            const char *reason = json_text_at(json_array_get(list, j), "state.waiting.reason");
            if (reason && !kube_message_contains_any(reason, "ContainerCreating|PodInitializing"))
                return json_array_get(list, j);
        }
    }
    return NULL;
}

static enum start_state explain_mount(const struct pod_evidence *evidence, const char *message,
                                      struct buf *out)
{
    if (strstr(message, "Multi-Attach"))
        return diagnose_conclude(
            out, POD_DELAYED, "%s",
            evidence->is_coordinator
                ? "the run's volume is still attached to its last node; if that "
                  "node is lost, Kubernetes frees it in about six minutes"
                : "a claim in `volumes` is attached to another node; workers on "
                  "several nodes need one that is ReadWriteMany or ReadOnlyMany");
    if (kube_message_contains_any(message, "mount.<type> helper|unknown filesystem type 'nfs"))
        return diagnose_conclude(
            out, POD_DELAYED,
            "its node has no NFS client; use a `claim` in `volumes`, or ask an "
            "administrator to install one");
    AUTO_FREE char *output = kube_message_extract(message, "\nOutput: ", "\n");
    const char *cause = *output ? kube_message_root_cause(output) : message;
    return diagnose_conclude(out, POD_DELAYED, "a volume cannot be mounted: %.*s; check %s",
                             QUOTED(cause),
                             evidence->is_coordinator ? "`storage`" : "`volumes` and `pod`");
}

/* The container's status does not distinguish mounting, the sandbox and pulling. They happen in
 * that order, so an event from a later step shows that any problem with an earlier one is over. */
static enum start_state explain_creation(const struct pod_evidence *evidence, struct buf *out)
{
    if (pod_status_find_event(evidence->events, "Pulled", "") == NULL) {
        const json_t *pulling = pod_status_find_event(evidence->events, "Pulling", "");
        const json_t *network =
            pod_status_find_event(evidence->events, "FailedCreatePodSandBox", "");
        const json_t *mount = pod_status_find_event(evidence->events, "FailedAttachVolume", "");
        if (!mount || pod_status_find_event(evidence->events, "SuccessfulAttachVolume", ""))
            mount = pod_status_find_event(evidence->events, "FailedMount", "MountVolume.");
        if (pulling)
            return diagnose_conclude(out, POD_STARTING, "pulling the image %s",
                                     pod_status_text(pod_status_container(evidence->pod), "image"));
        if (network)
            return diagnose_conclude(
                out, POD_DELAYED,
                "its node fails to set up the pod's sandbox or network; it will "
                "try again, but tell an administrator if this lasts");
        if (mount)
            return explain_mount(evidence, pod_status_text(mount, "message"), out);
    }
    return diagnose_conclude(out, POD_STARTING, "starting its container");
}

enum start_state diagnose_pending(const struct pod_evidence *evidence, struct buf *out)
{
    const json_t *pod = evidence->pod;
    if (kueue_holds(evidence))
        return kueue_explain(evidence, out);
    if (!pod)
        return explain_missing_pod(evidence, out);
    if (!json_text_at(pod, "spec.nodeName"))
        return explain_no_node(evidence, out);
    if (pod_status_node_lost(pod))
        return diagnose_conclude(out, POD_DELAYED,
                                 "its node has stopped answering; it will move to another");
    if (json_at(pod, "metadata.deletionTimestamp") || json_text_at(pod, "status.reason"))
        return diagnose_conclude(out, POD_DELAYED, "its pod was removed, and will be replaced");

    const json_t *stuck = stuck_container(pod);
    if (stuck)
        return explain_container(evidence, stuck, out);
    const json_t *end = json_at(pod_status_container(pod), "state.terminated");
    if (end)
        return explain_crash(evidence, end, out);
    if (json_at(pod_status_container(pod), "state.running"))
        return diagnose_conclude(out, POD_STARTING, "connecting");
    return explain_creation(evidence, out);
}
