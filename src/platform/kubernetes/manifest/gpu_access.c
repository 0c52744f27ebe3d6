#include "platform/kubernetes/manifest/gpu_access.h"

#include "base/text.h"
#include "model/gpu_resource.h"
#include "platform/kubernetes/manifest/plain_gpu_command.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/manifest/resources.h"
#include "wire/container_contract.h"

#define VISIBLE_GPUS "NVIDIA_VISIBLE_DEVICES"

bool gpu_access_may_use_runtime_class(const struct spec *spec)
{
    return spec->resources.gpus > 0 &&
           gpu_resource_vendor(spec->resources.gpu_resource) == GPU_NVIDIA &&
           !json_at(spec->cluster.pod, "spec.runtimeClassName");
}

static void set_variable(json_t *container, const char *name, const char *value)
{
    AUTO_JSON json_t *patch =
        json_pack("{s:[{s:s, s:o}]}", "env", "name", name, "value", json_text(value));
    pod_merge(container, patch);
}

/* A site may offer a GPU in NVIDIA's domain under a name that drover does not know. */
static bool may_have_gpu(const json_t *container, const struct pod_plan *plan)
{
    json_t *limits = json_at(container, "resources.limits");
    const char *resource;
    json_t *amount;
    json_object_foreach (limits, resource, amount) {
        if (text_after(resource, "nvidia.com/"))
            return true;
    }
    return resources_have_gpu(plan, limits) || json_at(container, "resources.claims");
}

/* Under NVIDIA's runtime, a CUDA image that asks for no GPU would see all of them. */
static void hide_gpus(json_t *container)
{
    if (!pod_merge_find(json_object_get(container, "env"), "name", VISIBLE_GPUS))
        set_variable(container, VISIBLE_GPUS, "void");
}

static void request_check(json_t *container, const struct spec *spec)
{
    const struct node *path = node_find(spec->document, "env.LD_LIBRARY_PATH");
    set_variable(container, AGENT_GPU_VARIABLE, spec->resources.gpu_resource);
    if (path && path->text)
        set_variable(container, AGENT_LIBRARY_PATH_VARIABLE, path->text);
}

void gpu_access_set(json_t *pod, const struct pod_plan *plan)
{
    const struct spec *spec = plan->spec;
    json_t *container = pod_merge_find(json_at(pod, "spec.containers"), "name", POD_CONTAINER);
    if (!may_have_gpu(container, plan))
        hide_gpus(container);

    AUTO_JSON json_t *alone = json_pack("{s:[O*]}", "containers", container);
    if (spec->resources.gpus <= 0 || resources_count_gpus(alone, spec->resources.gpu_resource) == 0)
        return;
    if (plan->user_secret_keys) {
        json_t *command = plain_gpu_command_prefix(spec);
        json_array_extend(command, json_object_get(container, "command"));
        json_object_set_new(container, "command", command);
    }
    if (!plan->user_secret_keys || spec->build.wanted)
        request_check(container, spec);
    if (plan->uses_nvidia_runtime && gpu_access_may_use_runtime_class(spec))
        json_object_set_new(json_object_get(pod, "spec"), "runtimeClassName",
                            json_string(NVIDIA_RUNTIME_CLASS));
}
