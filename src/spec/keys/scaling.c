#include "spec/keys/scaling.h"

#include <inttypes.h>
#include <math.h>

#include "spec/document_layers.h"
#include "yaml/expect.h"

#define ROUNDING_SLACK 1e-9

static const char *const signal_keys[AUTOSCALE_SIGNAL_COUNT] = {
    [AUTOSCALE_GPU] = "autoscale.gpu_percent",
    [AUTOSCALE_GPU_MEMORY] = "autoscale.gpu_memory_percent",
    [AUTOSCALE_CPU] = "autoscale.cpu_percent",
    [AUTOSCALE_MEMORY] = "autoscale.memory_percent",
    [AUTOSCALE_CONNECTIONS] = "autoscale.connections",
};

static void read_share(struct spec *spec, const struct node *node)
{
    double tasks_per_gpu = floor(1 / node->real + ROUNDING_SLACK);
    if (tasks_per_gpu > SPEC_MAX_TASKS_PER_GPU)
        node_warn(&spec->warnings, node, "at most %d tasks share a GPU, so this means %g",
                  SPEC_MAX_TASKS_PER_GPU, 1.0 / SPEC_MAX_TASKS_PER_GPU);
    if (tasks_per_gpu == 1)
        node_warn(
            &spec->warnings, node,
            "leaves no room for a second task, so this means 1; to share, ask for 0.5 or less");
    spec->resources.tasks_per_gpu = (int64_t)fmin(tasks_per_gpu, SPEC_MAX_TASKS_PER_GPU);
}

static int read_gpus(const struct value_input *input, struct error *err)
{
    const struct node *node = input->node;
    struct spec_resources *resources = &input->spec->resources;
    bool is_number = node->kind == NODE_INT || node->kind == NODE_REAL;
    if (is_number && node->real == trunc(node->real))
        return type_int.read(input, err);
    if (is_number && node->real > 0 && node->real < 1)
        read_share(input->spec, node);
    else if (text_equal(node->text, "auto"))
        resources->gpu_auto = true;
    else
        return expected(err, node, "a whole number, a share below 1 such as 0.25, or auto");
    resources->gpus = 1;
    return 0;
}

const struct value_type type_gpus = {
    "number or `auto`", "{\"anyOf\": [{\"type\": [\"number\", \"null\"]}, {\"const\": \"auto\"}]}",
    .read = read_gpus
};

static int resolve_gpu_sharing(struct spec *spec, struct error *err)
{
    struct spec_resources *resources = &spec->resources;
    bool has_parallel_tasks =
        spec->kind == SPEC_SWEEP || (spec->kind == SPEC_QUEUE && !spec->chain);
    if (has_parallel_tasks || (resources->tasks_per_gpu == 1 && !resources->gpu_auto))
        return 0;
    resources->tasks_per_gpu = 1;
    resources->gpu_auto = false;
    const struct node *gpu = node_find(spec->document, "resources.gpu");
    if (document_layers_is_from_profile(spec, gpu))
        return 0;
    if (spec->kind == SPEC_SERVICE)
        return node_error(err, gpu,
                          "a service's replicas cannot share a GPU; ask for 1, and start several "
                          "workers inside the server");
    node_warn(&spec->warnings, gpu,
              "only one run's tasks share a GPU, and this run has one at a time, so this means 1");
    return 0;
}

static int resolve_max_memory(struct spec *spec, struct error *err)
{
    struct spec_resources *resources = &spec->resources;
    const struct node *max_memory = node_find(spec->document, "resources.max_memory");
    const struct node *memory = node_find(spec->document, "resources.memory");
    bool fits = memory && resources->memory_bytes <= resources->max_memory_bytes;
    if (!max_memory || spec->nodes || (fits && spec->kind != SPEC_SERVICE))
        return 0;
    resources->max_memory_bytes = 0;
    if (document_layers_is_from_profile(spec, max_memory))
        return 0;
    if (spec->kind == SPEC_SERVICE)
        return node_key_error(
            err, max_memory,
            "a service's replicas all have the same memory; remove it, and raise resources.memory");
    if (!memory)
        return node_key_error(err, max_memory, "has nothing to grow from; add resources.memory");
    return node_error(err, max_memory,
                      "%.64s is below resources.memory, %.64s; raise it, or remove it",
                      max_memory->text, memory->text);
}

/* Returns why the run cannot scale on this measure, with the remedy, or NULL if it can. */
static const char *why_not(const struct spec *spec, enum autoscale_signal signal)
{
    switch (signal) {
    case AUTOSCALE_GPU:
    case AUTOSCALE_GPU_MEMORY:
        return spec->resources.gpus > 0 ? NULL : "no GPU is asked for; set resources.gpu";
    case AUTOSCALE_MEMORY:
        return spec->resources.memory_bytes > 0
                   ? NULL
                   : "is a share of resources.memory, which is not set; add it";
    case AUTOSCALE_CONNECTIONS:
        return spec->kind == SPEC_SERVICE
                   ? NULL
                   : "only a service has connections; add `serve`, or use cpu_percent";
    case AUTOSCALE_CPU:
        break;
    }
    return NULL;
}

static bool stops_at_100(const struct spec *spec, enum autoscale_signal signal)
{
    bool cpu_is_limited = spec->capabilities.resource_limits && spec->resources.millicpus > 0;
    return signal != AUTOSCALE_CONNECTIONS && (signal != AUTOSCALE_CPU || cpu_is_limited);
}

static int check_targets(struct spec *spec, const struct node *section, struct error *err)
{
    bool has_target = false;
    for (enum autoscale_signal signal = 0; signal < AUTOSCALE_SIGNAL_COUNT; signal++) {
        const struct node *node = node_find(spec->document, signal_keys[signal]);
        double target = spec->autoscale.targets[signal];
        if (!node)
            continue;
        has_target = true;
        if (why_not(spec, signal))
            return node_key_error(err, node, "%s", why_not(spec, signal));
        if (stops_at_100(spec, signal) && target >= 100)
            node_warn(&spec->warnings, node,
                      "never adds a worker, since usage is never above 100%%; lower it");
        if (signal != AUTOSCALE_CONNECTIONS && target < 1)
            node_warn(&spec->warnings, node, "is in percent; did you mean %g?", target * 100);
    }
    if (!has_target && !(spec_may_sleep(spec) && spec->autoscale.max == 1))
        return node_key_error(err, section,
                              "has no target; add gpu_percent, gpu_memory_percent, cpu_percent, "
                              "memory_percent or connections");
    return 0;
}

static int check_autoscale(struct spec *spec, const struct node *section, struct error *err)
{
    struct spec_autoscale *autoscale = &spec->autoscale;
    const struct node *parallel = node_find(spec->document, "parallel");
    if (parallel)
        return node_key_error(err, parallel,
                              "cannot be used with `autoscale`; remove one of them, and use "
                              "autoscale.min for the number to start with");
    if (spec->kind == SPEC_JOB)
        return node_key_error(err, section,
                              "a single job has one task; remove it, or add `parameters`, `items` "
                              "or `serve`");
    if (spec->chain)
        return node_key_error(err, section,
                              "a chain runs one task at a time; remove `autoscale`, or `chain`");
    if (autoscale->min == 0 && spec->kind != SPEC_SERVICE)
        return spec_refuse(spec, "autoscale.min", err,
                           "only a service can scale to 0, and other runs already give up workers "
                           "that have no task; raise it to 1");
    if (autoscale->min == 0 && !autoscale->max)
        autoscale->max = 1;
    if (!autoscale->max)
        return node_key_error(err, section, "has no upper bound; add `max`");
    if (autoscale->min > autoscale->max)
        return spec_refuse(spec, "autoscale.min", err,
                           "%" PRId64 " is above max, %" PRId64 "; swap them", autoscale->min,
                           autoscale->max);
    return check_targets(spec, section, err);
}

int scaling_resolve(struct spec *spec, struct error *err)
{
    if (resolve_gpu_sharing(spec, err) < 0 || resolve_max_memory(spec, err) < 0)
        return -1;
    const struct node *autoscale = node_find(spec->document, "autoscale");
    return autoscale ? check_autoscale(spec, autoscale, err) : 0;
}
