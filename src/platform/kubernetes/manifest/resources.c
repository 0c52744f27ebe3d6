#include "platform/kubernetes/manifest/resources.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/gpu_resource.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/quantity.h"
#include "spec/keys/gpu_request.h"

#define DISK "ephemeral-storage"

/* Some plugins hand out a GPU by its memory or its cores, which have "gpu" in their names. */
static bool is_gpu(const struct pod_plan *plan, const char *resource)
{
    return gpu_resource_is_gpu(resource) || strstr(resource, "gpu") ||
           text_equal(resource, plan->spec->resources.gpu_resource);
}

/* Frees `amount`. */
static void set_amount(json_t *amounts, const char *resource, char *amount)
{
    json_object_set_new(amounts, resource, json_text(amount));
    free(amount);
}

static json_t *worker_resources(const struct pod_plan *plan)
{
    const struct spec_resources *asked = &plan->spec->resources;
    int64_t shares = plan->for_prepare ? 1 : asked->tasks_per_gpu;
    int64_t memory_bytes = plan->memory_bytes ? plan->memory_bytes : shares * asked->memory_bytes;
    AUTO_JSON json_t *limits = json_object();
    if (asked->millicpus > 0)
        set_amount(limits, "cpu", quantity_from_millicpus(shares * asked->millicpus));
    if (memory_bytes > 0)
        set_amount(limits, "memory", quantity_from_bytes(memory_bytes));
    if (asked->disk_bytes > 0)
        set_amount(limits, DISK, quantity_from_bytes(shares * asked->disk_bytes));
    if (asked->gpus > 0 && (!plan->for_prepare || gpu_request_is_in_pod(plan->spec)))
        set_amount(limits, asked->gpu_resource, xasprintf("%" PRId64, asked->gpus));

    for (size_t i = 0; i < asked->limits.len; i++) {
        const char *entry = asked->limits.items[i];
        AUTO_FREE char *resource = xstrndup(entry, strcspn(entry, "="));
        const char *amount = entry + strlen(resource) + 1;
        if (quantity_parse(amount) > 0 && !(plan->for_prepare && is_gpu(plan, resource)))
            json_object_set_new(limits, resource, json_text(amount));
    }
    if (json_object_size(limits) == 0)
        return NULL;
    return json_pack("{s:o, s:O}", "requests", json_copy(limits), "limits", limits);
}

/* The coordinator has no limits unless they are required, since the page cache of a transfer counts
 * against them. */
static json_t *coordinator_resources(const struct pod_policy *pod_policy)
{
    if (pod_policy->no_small_requests)
        return NULL;
    return json_pack("{s:{s:s, s:s}}", "requests", "cpu", "50m", "memory", "128Mi");
}

json_t *resources_of(const struct pod_plan *plan)
{
    return plan->worker ? worker_resources(plan) : coordinator_resources(&plan->pod_policy);
}

/* The amount may come from the spec's `pod`, so it may be anything. Nonsense counts as 0. */
static double read_amount(const json_t *amount)
{
    double value = json_is_string(amount) ? quantity_parse(json_string_value(amount))
                                          : json_number_value(amount);
    return value > 0 && value < INT32_MAX ? value : 0;
}

int64_t resources_stated_millicpus(const struct spec *spec)
{
    AUTO_JSON json_t *pod = json_pack("{s{s[{ss}]}}", "spec", "containers", "name", POD_CONTAINER);
    pod_merge(pod, spec->cluster.pod);
    const json_t *own = pod_merge_find(json_at(pod, "spec.containers"), "name", POD_CONTAINER);
    double cpus = read_amount(json_at(own, "resources.limits.cpu"));
    if (cpus == 0 && spec->resources.millicpus)
        return spec->resources.millicpus * spec->resources.tasks_per_gpu;
    return llround(1000 * (cpus > 0 ? cpus : read_amount(json_at(own, "resources.requests.cpu"))));
}

bool resources_have_gpu(const struct pod_plan *plan, const json_t *limits)
{
    const char *resource;
    json_t *amount;
    json_object_foreach ((json_t *)limits, resource, amount) {
        if (is_gpu(plan, resource))
            return true;
    }
    return false;
}

static int64_t count_gpus_in(const json_t *container, const char *gpu_resource)
{
    int64_t count = 0;
    const char *resource;
    json_t *amount;
    json_object_foreach (json_at(container, "resources.limits"), resource, amount) {
        if (gpu_resource_is_gpu(resource) || text_equal(resource, gpu_resource))
            count += (int64_t)read_amount(amount);
    }
    return count;
}

int64_t resources_count_gpus(const json_t *pod_spec, const char *gpu_resource)
{
    int64_t running = 0;
    int64_t init_peak = 0;
    size_t i;
    const json_t *container;
    json_array_foreach (json_object_get(pod_spec, "initContainers"), i, container) {
        int64_t count = count_gpus_in(container, gpu_resource);
        init_peak = MAX(init_peak, running + count);
        running += text_equal(json_get_text(container, "restartPolicy"), "Always") ? count : 0;
    }
    json_array_foreach (json_object_get(pod_spec, "containers"), i, container) {
        running += count_gpus_in(container, gpu_resource);
    }
    return MAX(running, init_peak);
}

char *resources_adapt_remedy(const struct spec *spec, const char *text)
{
    struct buf out = { 0 };
    for (const char *key; (key = strstr(text, "`resources")); text = key + strlen("`resources"))
        buf_addf(&out, "%.*s`%s", (int)(key - text), text, spec_resources_key(spec));
    buf_adds(&out, text);
    return buf_steal(&out);
}

const char *resources_key(const char *resource)
{
    if (text_after(resource, "requests.") || text_after(resource, "limits."))
        resource = strchr(resource, '.') + 1;
    if (text_equal(resource, "cpu"))
        return "resources.cpu";
    if (text_equal(resource, "memory"))
        return "resources.memory";
    if (text_equal(resource, DISK))
        return "resources.disk";
    if (strstr(resource, "storage"))
        return strstr(resource, "persistentvolumeclaims") ? NULL : "storage.size";
    if (gpu_resource_is_gpu(resource))
        return "resources.gpu";
    bool is_extended = strchr(resource, '/') && !text_after(resource, "count/");
    return is_extended || text_after(resource, "hugepages-") ? "resources.limits" : NULL;
}
