/* Explains why a worker's pod ended: diagnose_termination() of pod_diagnosis.h. */
#include <string.h>

#include "base/text.h"
#include "platform/kubernetes/diagnose/container_ending.h"
#include "platform/kubernetes/diagnose/kube_message.h"
#include "platform/kubernetes/diagnose/kueue.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/resources.h"
#include "platform/kubernetes/quantity.h"

#define LARGEST_LIMIT 0x1p50

/* The reasons of a DisruptionTarget condition, with the text before and after the node's name. */
static const struct disruption {
    const char *reason;
    const char *before;
    const char *after;
} disruptions[] = {
    { "EvictionByEvictionAPI", "was evicted from node", ", which is being drained" },
    { "PreemptionByScheduler", "was preempted on node", " by a pod of higher priority" },
    { "DeletionByTaintManager", "was lost with node",
      ", which stopped answering or was taken out of service" },
    { "DeletionByPodGC", "was lost with node", ", which has left the cluster" },
    { "TerminationByKubelet", "was ended by node", "" },
};

/* The kubelet reports the limit in force, which may have grown or be the namespace's default. The
 * suggested value is for one task, of all those that share the pod. */
static enum pod_termination explain_exceeded_limit(const struct pod_evidence *evidence,
                                                   enum pod_termination pod_termination,
                                                   struct buf *out)
{
    static const struct spec_resources unknown = { .tasks_per_gpu = 1 };
    const struct spec_resources *asked = evidence->spec ? &evidence->spec->resources : &unknown;
    const char *key = evidence->spec ? spec_resources_key(evidence->spec) : "resources";
    bool is_memory = pod_termination == POD_TERMINATION_OUT_OF_MEMORY;
    const char *what = is_memory ? "memory" : "disk";
    const json_t *limits = json_at(pod_status_container(evidence->pod), "resources.limits");
    double in_force =
        quantity_parse(pod_status_text(limits, is_memory ? "memory" : "ephemeral-storage"));
    int64_t limit =
        in_force > 0 && in_force < LARGEST_LIMIT
            ? (int64_t)in_force
            : asked->tasks_per_gpu * (is_memory ? asked->memory_bytes : asked->disk_bytes);
    if (limit == 0) {
        buf_addf(out, "ran out of %s; ask for what a task needs in `%s.%s`", what, key, what);
        return pod_termination;
    }
    AUTO_FREE char *had = quantity_from_bytes(limit);
    AUTO_FREE char *more = quantity_from_bytes(2 * limit / asked->tasks_per_gpu);
    buf_addf(out, "ran out of %s at its limit of %s", what, had);
    if (!is_memory || !asked->max_memory_bytes)
        buf_addf(out, "; try `%s.%s: %s`", key, what, more);
    else if (limit >= asked->tasks_per_gpu * asked->max_memory_bytes)
        buf_addf(out, "; try `%s.max_memory: %s`", key, more);
    return pod_termination;
}

/* Explains a pod that its kubelet has failed with a `status.reason`. */
static enum pod_termination explain_kubelet(const struct pod_evidence *evidence, const char *node,
                                            struct buf *out)
{
    const char *reason = pod_status_text(evidence->pod, "status.reason");
    const char *message = pod_status_text(evidence->pod, "status.message");
    AUTO_FREE char *scarce = kube_message_extract(message, "low on resource: ", ". ");
    if (kube_message_contains_any(message, "storage usage exceeds|storage limit|Usage of EmptyDir"))
        return explain_exceeded_limit(evidence, POD_TERMINATION_OUT_OF_DISK, out);
    if (*scarce) {
        const char *key = resources_key(scarce);
        buf_addf(out, "was evicted from node %s, which ran low on %s", node, scarce);
        if (key)
            buf_addf(out, "; `%s` reserves what a task needs", key);
    } else if (kube_message_contains_any(reason, "Terminated|Shutdown")) {
        buf_addf(out, "was ended by the shutdown of node %s, as when a spot node is taken back",
                 node);
    } else {
        buf_addf(out, "was %s by node %s (%s): %.*s",
                 strstr(message, "was rejected") ? "rejected" : "ended", node, reason,
                 QUOTED(message));
    }
    return POD_TERMINATION_DISRUPTED;
}

static enum pod_termination explain_exit(const json_t *end, struct buf *out)
{
    const char *last_line = kube_message_last_line(pod_status_text(end, "message"));
    if (strstr(last_line, "exec format error"))
        buf_adds(out, "could not start, since its node cannot run programs for " HOST_ARCHITECTURE);
    else if (pod_status_is(end, "reason", "StartError"))
        buf_addf(out, "could not start: %.*s", QUOTED(last_line));
    else
        buf_addf(out, "exited with status %d%s%.*s", (int)json_get_int(end, "exitCode"),
                 *last_line ? ": " : "", QUOTED(last_line));
    return POD_TERMINATION_ORDINARY;
}

static enum pod_termination explain(const struct pod_evidence *evidence, struct buf *out)
{
    const json_t *pod = evidence->pod;
    const json_t *end = json_at(pod_status_container(pod), "state.terminated");
    const char *node = json_text_at(pod, "spec.nodeName");
    if (node && json_text_at(pod, "status.reason"))
        return explain_kubelet(evidence, node, out);

    const json_t *target = pod_status_condition(pod, "DisruptionTarget", "True");
    for (size_t i = 0; node && i < ARRAY_LEN(disruptions); i++) {
        if (pod_status_is(target, "reason", disruptions[i].reason)) {
            buf_addf(out, "%s %s%s", disruptions[i].before, node, disruptions[i].after);
            return POD_TERMINATION_DISRUPTED;
        }
    }

    /* A pod that is deleted is killed at the end of its grace period, however full its memory. */
    if (container_ending_is_out_of_memory(end) &&
        (pod_status_is(end, "reason", "OOMKilled") || !json_at(pod, "metadata.deletionTimestamp")))
        return explain_exceeded_limit(evidence, POD_TERMINATION_OUT_OF_MEMORY, out);

    if (node && pod_status_node_lost(pod))
        buf_addf(out, "was lost with node %s, which stopped answering", node);
    else if (kueue_evicted(evidence))
        buf_adds(out, "was put back in its queue by Kueue");
    else if (end && !json_at(pod, "metadata.deletionTimestamp"))
        return explain_exit(end, out);
    else
        buf_adds(out, "was deleted");
    return POD_TERMINATION_DISRUPTED;
}

enum pod_termination diagnose_termination(const struct pod_evidence *evidence, struct buf *out)
{
    AUTO(buf_free) struct buf text = { 0 };
    enum pod_termination pod_termination = explain(evidence, &text);
    text_add_printable(out, buf_str(&text), text.len);
    return pod_termination;
}
