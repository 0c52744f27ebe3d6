#include "platform/kubernetes/diagnose/scheduling.h"

#include <string.h>

#include "platform/kubernetes/diagnose/pod_status.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/resources.h"

#define INSUFFICIENT "Insufficient "
#define NO_USE "Preemption is not helpful for scheduling"

/* In turn: the cluster autoscaler's two answers and its failure, then Karpenter's promise. */
#define AUTOSCALER_REASONS "TriggeredScaleUp|NotTriggerScaleUp|FailedScaleUp|Nominated"

/* The scheduler goes on to ask, of each node, whether removing pods would make room. When it says
 * of every one that this is no use, the pod would not fit an empty cluster either. Older schedulers
 * say so only of labels and taints, so there a pod that is too large looks as if it had to wait. */
static bool fits_no_node(const char *verdict)
{
    const char *preemption = strstr(verdict, "preemption: ");
    if (preemption && strstr(preemption, "nodes are available: "))
        return strstr(preemption, NO_USE) && !strchr(preemption, ',');
    return pod_status_mentions(verdict,
                               "node affinity/selector|untolerated taint|no nodes available") &&
           !pod_status_mentions(verdict, INSUFFICIENT "|Too many pods");
}

/* Some node is out of service, as far as the scheduler lets on. */
static bool node_is_away(const char *verdict)
{
    return pod_status_mentions(verdict, "were unschedulable|{node.kubernetes.io/");
}

static void list_shortages(const char *verdict, struct strlist *out)
{
    for (const char *at = verdict; (at = strstr(at, INSUFFICIENT)); at++) {
        AUTO_FREE char *word = pod_status_between(at, INSUFFICIENT, ", ");
        AUTO_FREE char *resource = xasprintf("%.*s", QUOTED(word));
        if (!strlist_has(out, resource))
            strlist_add(out, resource);
    }
}

static void add_joined(struct buf *out, const struct strlist *words, const char *separator)
{
    for (size_t i = 0; i < words->len; i++)
        buf_addf(out, "%s%s", i > 0 ? separator : "", words->items[i]);
}

/* A cause, and the remedy that holds if no autoscaler steps in. */
struct obstacle {
    struct buf cause;
    struct buf remedy;
};

static void obstacle_free(struct obstacle *obstacle)
{
    buf_free(&obstacle->cause);
    buf_free(&obstacle->remedy);
}
DEFINE_AUTO_STRUCT(struct obstacle, obstacle_free)

static void describe_crowding(const struct strlist *shortages, struct obstacle *out)
{
    buf_adds(&out->cause, "the cluster is busy: no node has ");
    if (shortages->len > 0) {
        buf_adds(&out->cause, "enough free ");
        add_joined(&out->cause, shortages, " and ");
    } else {
        buf_adds(&out->cause, "room for another pod");
    }
    buf_adds(&out->remedy, "wait for other work to end");
}

static void describe_excess(const struct evidence *evidence, const struct strlist *shortages,
                            struct obstacle *out)
{
    buf_adds(&out->cause, "it can never fit the present nodes: none that it may use has enough ");
    add_joined(&out->cause, shortages, " and ");
    for (size_t i = 0; i < shortages->len && !evidence->is_coordinator; i++) {
        const char *key = resources_key(shortages->items[i]);
        if (key)
            buf_addf(&out->remedy, "lower `%s`, or ", key);
    }
    buf_adds(&out->remedy, "add larger nodes");
}

/* The scheduler names no label, and newer ones no taint, so this lists all that the pod needs. */
static void describe_mismatch(const struct evidence *evidence, const char *verdict,
                              struct obstacle *out)
{
    buf_adds(&out->cause, "no node in service has all that it needs: " HOST_ARCHITECTURE " Linux");
    if (evidence->is_coordinator || !evidence->spec) {
        buf_adds(&out->cause, ", not spot, no taint");
        buf_adds(&out->remedy, "add such a node");
        return;
    }

    const struct spec_resources *asked = &evidence->spec->resources;
    bool tainted = strstr(verdict, "taint");
    buf_adds(&out->remedy, "add such a node, or change ");
    if (asked->gpus > 0 && asked->gpu_types.len > 0) {
        buf_adds(&out->cause, ", a GPU of type ");
        add_joined(&out->cause, &asked->gpu_types, " or ");
        buf_adds(&out->remedy, "`resources.gpu_type` or ");
    }
    if (asked->spot == SPOT_WANTED || evidence->requires_spot)
        buf_adds(&out->cause, ", spot");
    if (asked->spot == SPOT_NEVER)
        buf_adds(&out->cause, ", not spot");
    if (asked->spot != SPOT_UNSET || tainted)
        buf_adds(&out->remedy, "`resources.spot` or ");
    if (tainted)
        buf_adds(&out->cause, ", no taint that it does not tolerate");
    buf_adds(&out->remedy, "`pod`");
}

bool scheduling_autoscaler_declined(const struct evidence *evidence)
{
    const json_t *answer = pod_status_event(evidence, AUTOSCALER_REASONS, "");
    return pod_status_is(answer, "reason", "NotTriggerScaleUp") ||
           pod_status_is(answer, "reason", "FailedScaleUp");
}

static bool is_promise(const json_t *answer)
{
    return pod_status_is(answer, "reason", "TriggeredScaleUp") ||
           pod_status_is(answer, "reason", "Nominated");
}

bool scheduling_is_crowded_out(const struct evidence *evidence)
{
    const char *verdict =
        pod_status_text(pod_status_condition(evidence->pod, "PodScheduled", "False"), "message");
    return pod_status_mentions(verdict, INSUFFICIENT "|Too many pods") && !fits_no_node(verdict) &&
           !json_text_at(evidence->pod, "status.nominatedNodeName") &&
           !is_promise(pod_status_event(evidence, AUTOSCALER_REASONS, ""));
}

enum outlook scheduling_explain(const struct evidence *evidence, const char *verdict,
                                struct buf *out)
{
    const json_t *answer = pod_status_event(evidence, AUTOSCALER_REASONS, "");
    if (is_promise(answer))
        return pod_status_conclude(
            out, OUTLOOK_DELAYED,
            "the autoscaler is adding a node for it, which takes a few minutes");
    if (json_text_at(evidence->pod, "status.nominatedNodeName"))
        return pod_status_conclude(out, OUTLOOK_DELAYED, "pods of lower priority must leave first");

    AUTO(strlist_free) struct strlist shortages = { 0 };
    AUTO(obstacle_free) struct obstacle obstacle = { 0 };
    list_shortages(verdict, &shortages);
    bool never = fits_no_node(verdict);
    if (never && shortages.len > 0)
        describe_excess(evidence, &shortages, &obstacle);
    else if (never)
        describe_mismatch(evidence, verdict, &obstacle);
    else if (shortages.len > 0 || strstr(verdict, "Too many pods"))
        describe_crowding(&shortages, &obstacle);
    else
        return pod_status_conclude(out, OUTLOOK_DELAYED, "no node takes it: %.*s", QUOTED(verdict));

    const char *cause = buf_str(&obstacle.cause);
    const char *remedy = buf_str(&obstacle.remedy);
    const char *answered = pod_status_text(answer, "message");
    if (pod_status_mentions(answered, "size reached|limit reached|nodes count reached") ||
        pod_status_event(evidence, "FailedScheduling", "exceed limits|limits have been exhausted"))
        return pod_status_conclude(
            out, OUTLOOK_DELAYED,
            "%s, and the autoscaler is at its limit; wait, or have that raised", cause);
    if (pod_status_is(answer, "reason", "FailedScaleUp") || strstr(answered, "in backoff"))
        return pod_status_conclude(
            out, OUTLOOK_DELAYED,
            "%s, and the autoscaler failed to add a node; it will try again, but "
            "check the cloud's quota and stock",
            cause);
    bool hopeless = never && !node_is_away(verdict) && pod_status_waited_long(evidence);
    return pod_status_conclude(out, hopeless ? OUTLOOK_HOPELESS : OUTLOOK_DELAYED, "%s; %s", cause,
                               remedy);
}
