#include "platform/kubernetes/manifest/placement.h"

#include <string.h>

#include "base/text.h"
#include "platform/kubernetes/manifest/gpu_types.h"
#include "platform/kubernetes/manifest/resources.h"

#define LOST_NODE_TOLERATION_S 30
#define AVOIDANCE_WEIGHT 100
#define SPOT_WEIGHT 40 /* a node may have two of the labels */
#define GKE_SPOT "cloud.google.com/gke-spot"

static const struct spot_label {
    const char *key;
    const char *value;
    bool is_taint; /* nodes may also have it as a taint */
} spot_labels[] = {
    { GKE_SPOT, "true", true },
    { "cloud.google.com/gke-preemptible", "true", true },
    { "karpenter.sh/capacity-type", "spot", false },
    { "eks.amazonaws.com/capacityType", "SPOT", false },
    { "kubernetes.azure.com/priority", "spot", false },
    { "kubernetes.azure.com/scalesetpriority", "spot", true },
};

/* A NULL `value` tolerates the taint whatever its value. */
static void tolerate(json_t *tolerations, const char *key, const char *value)
{
    json_array_append_new(tolerations, json_pack("{s:s, s:s, s:s*, s:s}", "key", key, "operator",
                                                 value ? "Equal" : "Exists", "value", value,
                                                 "effect", "NoSchedule"));
}

static void tolerate_briefly(json_t *tolerations, const char *key)
{
    json_array_append_new(tolerations, json_pack("{s:s, s:s, s:s, s:i}", "key", key, "operator",
                                                 "Exists", "effect", "NoExecute",
                                                 "tolerationSeconds", LOST_NODE_TOLERATION_S));
}

static json_t *tolerations_for(const json_t *limits, bool has_gpu, enum spec_spot spot)
{
    json_t *tolerations = json_array();
    tolerate_briefly(tolerations, "node.kubernetes.io/unreachable");
    tolerate_briefly(tolerations, "node.kubernetes.io/not-ready");

    bool has_nvidia = false;
    const char *resource;
    json_t *amount;
    json_object_foreach ((json_t *)limits, resource, amount) {
        if (text_after(resource, "nvidia.com/"))
            has_nvidia = true;
        if (strchr(resource, '/') && !text_equal(resource, "nvidia.com/gpu"))
            tolerate(tolerations, resource, NULL);
    }
    if (has_nvidia) /* a node with MIG slices or shared GPUs has this taint too */
        tolerate(tolerations, "nvidia.com/gpu", NULL);
    if (has_gpu)
        tolerate(tolerations, "sku", "gpu");

    for (size_t i = 0; i < ARRAY_LEN(spot_labels); i++)
        if ((spot == SPOT_WANTED || spot == SPOT_PREFERRED) && spot_labels[i].is_taint)
            tolerate(tolerations, spot_labels[i].key, spot_labels[i].value);
    return tolerations;
}

static json_t *requirement(const char *key, const char *relation, const char *value)
{
    return json_pack("{s:s, s:s, s:[s]}", "key", key, "operator", relation, "values", value);
}

static json_t *spot_requirements(const char *relation)
{
    json_t *requirements = json_array();
    for (size_t i = 0; i < ARRAY_LEN(spot_labels); i++)
        json_array_append_new(requirements,
                              requirement(spot_labels[i].key, relation, spot_labels[i].value));
    return requirements;
}

/* Drops the requirements on labels that the cluster does not let pods select. */
static json_t *allowed(json_t *requirements, const struct pod_policy *pod_policy)
{
    for (size_t i = json_array_size(requirements); pod_policy->gke_labels && i-- > 0;) {
        const char *key = json_get_text(json_array_get(requirements, i), "key");
        if (!text_equal(key, GKE_SPOT) && !text_equal(key, GKE_ACCELERATOR))
            json_array_remove(requirements, i);
    }
    return requirements;
}

/* A node must meet all requirements of any one term. So requiring one of `choices` as well takes a
 * copy of each term for each choice. Takes ownership of both arguments. */
static json_t *with_any_of(json_t *terms, json_t *choices)
{
    json_t *product = json_array();
    for (size_t i = 0; i < json_array_size(terms); i++) {
        for (size_t j = 0; j < json_array_size(choices); j++) {
            json_t *term = json_deep_copy(json_array_get(terms, i));
            json_array_append(json_object_get(term, "matchExpressions"),
                              json_array_get(choices, j));
            json_array_append_new(product, term);
        }
    }
    json_decref(terms);
    json_decref(choices);
    return product;
}

/* Returns NULL if any node will do. */
static json_t *required_nodes(const struct strlist *gpu_types, enum spec_spot spot,
                              const struct pod_policy *pod_policy)
{
    if (gpu_types->len == 0 && (spot == SPOT_UNSET || spot == SPOT_PREFERRED))
        return NULL;
    json_t *always = spot == SPOT_NEVER ? spot_requirements("NotIn") : json_array();
    json_t *terms = json_pack("[{s:o}]", "matchExpressions", allowed(always, pod_policy));
    if (gpu_types->len > 0)
        terms = with_any_of(terms, allowed(gpu_types_requirements(gpu_types), pod_policy));
    if (spot == SPOT_WANTED)
        terms = with_any_of(terms, allowed(spot_requirements("In"), pod_policy));
    return json_pack("{s:o}", "nodeSelectorTerms", terms);
}

static void prefer(json_t *terms, int weight, const char *kind, json_t *requirements)
{
    json_array_append_new(
        terms, json_pack("{s:i, s:{s:o}}", "weight", weight, "preference", kind, requirements));
}

/* Returns NULL if no node is preferred. */
static json_t *preferred_nodes(const struct pod_plan *plan, enum spec_spot spot)
{
    const struct strlist *avoided = plan->avoid_nodes;
    AUTO_JSON json_t *terms = json_array();
    if (avoided && avoided->len > 0) {
        json_t *fields = json_array(); /* a requirement on a field takes only one value */
        for (size_t i = 0; i < avoided->len; i++)
            json_array_append_new(fields, requirement("metadata.name", "NotIn", avoided->items[i]));
        prefer(terms, AVOIDANCE_WEIGHT, "matchFields", fields);
    }
    if (spot == SPOT_PREFERRED) {
        AUTO_JSON json_t *choices = allowed(spot_requirements("In"), &plan->pod_policy);
        for (size_t i = 0; i < json_array_size(choices); i++)
            prefer(terms, SPOT_WEIGHT, "matchExpressions",
                   json_pack("[O]", json_array_get(choices, i)));
    }
    return json_array_size(terms) > 0 ? STEAL(terms) : NULL;
}

void placement_set(json_t *pod_spec, const struct pod_plan *plan, const json_t *limits)
{
    const struct spec_resources *asked = &plan->spec->resources;
    enum spec_spot spot = plan->worker ? asked->spot : SPOT_NEVER;
    if (plan->requires_spot)
        spot = SPOT_WANTED;
    /* All spot nodes may have GPUs, and so be tainted against a pod that asks for none. */
    if (spot == SPOT_WANTED && plan->for_prepare && asked->gpus > 0)
        spot = SPOT_PREFERRED;
    bool has_gpu = resources_have_gpu(plan, limits);
    const struct strlist any_type = { 0 };

    json_object_set_new(pod_spec, "nodeSelector",
                        json_pack("{s:s, s:s}", "kubernetes.io/os", "linux", "kubernetes.io/arch",
                                  HOST_ARCHITECTURE));
    json_object_set_new(pod_spec, "tolerations", tolerations_for(limits, has_gpu, spot));
    AUTO_JSON json_t *affinity =
        json_pack("{s:o*, s:o*}", "requiredDuringSchedulingIgnoredDuringExecution",
                  required_nodes(has_gpu ? &asked->gpu_types : &any_type, spot, &plan->pod_policy),
                  "preferredDuringSchedulingIgnoredDuringExecution", preferred_nodes(plan, spot));
    if (json_object_size(affinity) > 0)
        json_object_set_new(pod_spec, "affinity", json_pack("{s:O}", "nodeAffinity", affinity));
}
