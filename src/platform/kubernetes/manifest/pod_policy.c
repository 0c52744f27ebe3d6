#include "platform/kubernetes/manifest/pod_policy.h"

#include <math.h>

#include "base/text.h"
#include "platform/kubernetes/manifest/pod.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/quantity.h"
#include "wire/container_contract.h"

/* A probe must never end a task or hide a coordinator that is merely busy, so it fails only after
 * an hour in which the container could not start a program. */
#define PROBE_PERIOD_S 30
#define PROBE_FAILS_AFTER_S 3600

/* Workers cannot reach a new coordinator until its pod is ready, and it gives them up after half a
 * minute. The kubelet may wait a whole period before its first probe. */
#define COORDINATOR_READINESS_PERIOD_S 5

#define LARGEST_AMOUNT 0x1p56 /* eight times as much still fits an int64_t */

/* The usual amounts are reserved, so they are small enough for the smallest machines that have
 * GPUs. Where a namespace allows it, the limits are far above them. */
static const struct {
    const char *name;
    const char *noun;
    double unit;     /* how many of these amounts make a quantity of 1 */
    int64_t small;   /* for the coordinator, a helper, and any container but drover's */
    int64_t worker;  /* for a worker without a GPU */
    int64_t per_gpu; /* for a worker with GPUs */
} resources[POD_RESOURCE_COUNT] = {
    [POD_CPU] = { "cpu", "CPU", 1000, 500, 1000, 1000 },
    [POD_MEMORY] = { "memory", "of memory", 1, 512 * MIB, 2 * GIB, 8 * GIB },
    [POD_DISK] = { "ephemeral-storage", "of disk", 1, 256 * MIB, 4 * GIB, 16 * GIB },
};

const char *pod_resource_name(enum pod_resource resource)
{
    return resources[resource].name;
}

static int64_t usual_amount(const struct pod_plan *plan, enum pod_resource resource)
{
    int64_t gpus = plan->for_prepare ? 0 : plan->spec->resources.gpus;
    if (!plan->worker)
        return resources[resource].small;
    return gpus > 0 ? gpus * resources[resource].per_gpu : resources[resource].worker;
}

/* Only a worker has any use for more than the usual amount. */
static int64_t scaled(const struct pod_plan *plan, int64_t usual, enum pod_size size)
{
    if (size > POD_SIZE_USUAL)
        return usual >> (size - POD_SIZE_USUAL);
    return plan->worker ? usual << (POD_SIZE_USUAL - size) : usual;
}

int64_t pod_policy_limit(const struct pod_plan *plan, enum pod_resource resource,
                         enum pod_size size)
{
    return scaled(plan, usual_amount(plan, resource), size);
}

static json_t *amount_in(const json_t *container, const char *list, enum pod_resource resource)
{
    return json_object_get(json_object_get(json_object_get(container, "resources"), list),
                           resources[resource].name);
}

/* The amount may come from the spec's `pod`, so it may be anything. Nonsense counts as 0. */
static int64_t read_amount(const json_t *amount, enum pod_resource resource)
{
    double value = json_is_string(amount) ? quantity_parse(json_string_value(amount))
                                          : json_number_value(amount);
    value = round(value * resources[resource].unit);
    return value > 0 && value < LARGEST_AMOUNT ? (int64_t)value : 0;
}

static void add_amount(json_t *container, const char *list, enum pod_resource resource,
                       int64_t amount)
{
    AUTO_FREE char *text =
        resource == POD_CPU ? quantity_from_millicpus(amount) : quantity_from_bytes(amount);
    AUTO_JSON json_t *patch =
        json_pack("{s{s{ss}}}", "resources", list, resources[resource].name, text);
    pod_merge(container, patch);
}

static void add_size(json_t *container, const struct pod_plan *plan, enum pod_resource resource)
{
    enum pod_size size = plan->pod_policy.sizes[resource];
    if (size == POD_SIZE_UNSTATED || amount_in(container, "limits", resource))
        return;
    bool is_drover = text_equal(json_get_text(container, "name"), POD_CONTAINER);
    const json_t *request = amount_in(container, "requests", resource);
    int64_t requested = read_amount(request, resource);
    int64_t usual = is_drover ? usual_amount(plan, resource) : resources[resource].small;
    int64_t limit = MAX(scaled(plan, MAX(usual, requested), size), requested);
    if (!request)
        add_amount(container, "requests", resource, MIN(usual, limit));
    if (size != POD_SIZE_REQUEST_ONLY)
        add_amount(container, "limits", resource, limit);
}

static void add_sizes(const json_t *containers, const struct pod_plan *plan)
{
    for (size_t i = 0; i < json_array_size(containers); i++)
        for (enum pod_resource resource = 0; resource < POD_RESOURCE_COUNT; resource++)
            add_size(json_array_get(containers, i), plan, resource);
}

static json_t *drover_container(const json_t *pod)
{
    return pod_merge_find(json_at(pod, "spec.containers"), "name", POD_CONTAINER);
}

/* The agent is the first word of the command, and the only program that every image has. A plain
 * service has no agent, so its port is tried instead. */
static json_t *new_probe(const struct pod_plan *plan, int period_s)
{
    json_t *probe = json_pack("{si si si}", "periodSeconds", period_s, "timeoutSeconds",
                              PROBE_PERIOD_S, "failureThreshold", PROBE_FAILS_AFTER_S / period_s);
    if (plan->worker && plan->user_secret_keys)
        json_object_set_new(probe, "tcpSocket", json_pack("{ss}", "port", POD_SERVING_PORT));
    else
        json_object_set_new(probe, "exec",
                            json_pack("{s[ss]}", "command", plan->argv->items[0], "probe"));
    return probe;
}

static void add_probes(json_t *container, const struct pod_plan *plan)
{
    int readiness_s = plan->worker ? PROBE_PERIOD_S : COORDINATOR_READINESS_PERIOD_S;
    if (!json_object_get(container, "readinessProbe"))
        json_object_set_new(container, "readinessProbe", new_probe(plan, readiness_s));
    if (!json_object_get(container, "livenessProbe"))
        json_object_set_new(container, "livenessProbe", new_probe(plan, PROBE_PERIOD_S));
}

static void tell_agent_of_limit(json_t *container)
{
    AUTO_JSON json_t *patch = json_pack("{s[{ss sO}]}", "env", "name", AGENT_ADDED_CPU_VARIABLE,
                                        "value", amount_in(container, "limits", POD_CPU));
    pod_merge(container, patch);
}

void pod_policy_complete(json_t *pod, const struct pod_plan *plan)
{
    json_t *container = drover_container(pod);
    bool had_cpu_limit = amount_in(container, "limits", POD_CPU);
    add_sizes(json_at(pod, "spec.initContainers"), plan);
    add_sizes(json_at(pod, "spec.containers"), plan);
    if (plan->worker && !plan->user_secret_keys && !had_cpu_limit &&
        amount_in(container, "limits", POD_CPU))
        tell_agent_of_limit(container);
    if (plan->pod_policy.probes)
        add_probes(container, plan);
}

/* Adds a phrase such as "limits of 1 CPU and 2Gi of memory". A request that equals its limit goes
 * without saying. */
static void describe_amounts(const json_t *before, const json_t *after, const char *list,
                             struct strlist *phrases)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (enum pod_resource resource = 0; resource < POD_RESOURCE_COUNT; resource++) {
        const json_t *amount = amount_in(after, list, resource);
        if (!amount || amount_in(before, list, resource) ||
            (text_equal(list, "requests") &&
             json_equal(amount, amount_in(after, "limits", resource))))
            continue;
        buf_addf(&text, "%s%s %s", text.len ? " and " : "", json_string_value(amount),
                 resources[resource].noun);
    }
    if (text.len)
        strlist_addf(phrases, "%s of %s", list, text.data);
}

void pod_policy_describe(const struct pod_plan *plan, struct buf *out)
{
    struct pod_plan plain = *plan;
    plain.pod_policy =
        (struct pod_policy){ .no_small_requests = plan->pod_policy.no_small_requests };
    AUTO_JSON json_t *labels = json_object();
    AUTO_JSON json_t *before = pod_template(&plain, labels);
    AUTO_JSON json_t *after = pod_template(plan, labels);
    AUTO(strlist_free) struct strlist phrases = { 0 };
    describe_amounts(drover_container(before), drover_container(after), "limits", &phrases);
    describe_amounts(drover_container(before), drover_container(after), "requests", &phrases);
    if (plan->pod_policy.probes)
        strlist_add(&phrases, "probes");
    for (size_t i = 0; i < phrases.len; i++)
        buf_addf(out, "%s%s",
                 i == 0                ? ""
                 : i + 1 < phrases.len ? ", "
                                       : ", and ",
                 phrases.items[i]);
}

char *pod_policy_notice(const struct pod_plan *plan)
{
    AUTO(buf_free) struct buf added = { 0 };
    pod_policy_describe(plan, &added);
    if (added.len == 0)
        return NULL;
    bool limits_tasks = false;
    for (enum pod_resource resource = 0; plan->worker && resource < POD_RESOURCE_COUNT; resource++)
        limits_tasks |= plan->pod_policy.sizes[resource] > POD_SIZE_REQUEST_ONLY;
    return xasprintf("to be admitted, %s gets %s%s",
                     plan->worker ? "each worker" : "the coordinator", added.data,
                     limits_tasks ? "; a task that needs more is slowed or killed, so state its "
                                    "needs in `resources`"
                                  : "");
}
