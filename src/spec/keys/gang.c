#include "spec/keys/gang.h"

#include <inttypes.h>

#include "spec/document_layers.h"

/* GPU sharing and `max_memory` are silently dropped if only the profile asks for them. */
static int check_resources(struct spec *spec, const char *key, struct error *err)
{
    struct spec_resources *resources = &spec->resources;
    const struct node *gpu = node_find(spec->document, "resources.gpu");
    const struct node *max_memory = node_find(spec->document, "resources.max_memory");
    if ((resources->gpu_auto || resources->tasks_per_gpu > 1) &&
        !document_layers_is_from_profile(spec, gpu))
        return node_error(err, gpu, "tasks with `%s` cannot share a GPU; ask for 1 or more", key);
    if (max_memory && !document_layers_is_from_profile(spec, max_memory))
        return node_key_error(
            err, max_memory, "workers do not grow with `%s`; remove it, and raise resources.memory",
            key);
    resources->gpu_auto = false;
    resources->tasks_per_gpu = 1;
    resources->max_memory_bytes = 0;
    return 0;
}

int gang_resolve(struct spec *spec, struct error *err)
{
    const char *key = spec->nodes ? "nodes" : "launcher";
    if (spec->launcher != LAUNCHER_NONE)
        spec->nodes = MAX(spec->nodes, 1);
    if (!spec->nodes)
        return 0;
    if (spec->kind == SPEC_SERVICE)
        return spec_refuse(
            spec, key, err,
            "a service's replica runs on one worker; remove this, and set the number "
            "of replicas with `parallel`");
    if (node_find(spec->document, "autoscale"))
        return spec_refuse(spec, key, err,
                           "cannot be used with `autoscale`; use `parallel` in place of that");
    if (spec->parallel * spec->nodes > SPEC_MAX_PARALLEL)
        return spec_refuse(spec, "parallel", err,
                           "with `nodes` this takes %" PRId64 " workers, and a run has at most %d; "
                           "lower one of them",
                           spec->parallel * spec->nodes, SPEC_MAX_PARALLEL);
    if (spec->launcher == LAUNCHER_RAY)
        node_warn(&spec->warnings, node_find(spec->document, "launcher"),
                  "Ray runs code for whoever reaches it, with no login: %s",
                  spec->capabilities.own_network
                      ? "a NetworkPolicy keeps other pods out, but only where the "
                        "cluster's network enforces those"
                      : "that is every user of this machine");
    return check_resources(spec, key, err);
}

static void set_default(struct strlist *env, const char *name, const char *value)
{
    if (!strlist_getenv(env, name))
        strlist_addf(env, "%s=%s", name, value);
}

static void set_default_number(struct strlist *env, const char *name, int64_t value)
{
    AUTO_FREE char *text = xasprintf("%" PRId64, value);
    set_default(env, name, text);
}

/* torchrun reads only the PET_ variables. Lightning takes LOCAL_RANK to mean that something else
 * starts a process for each GPU, so it is set only if a worker has at most one GPU. */
static void add_torch_variables(const struct spec *spec, const struct launch_rank *rank,
                                struct strlist *env)
{
    set_default(env, "MASTER_ADDR", rank->leader_address);
    set_default_number(env, "MASTER_PORT", rank->port);
    set_default_number(env, "WORLD_SIZE", spec->nodes);
    set_default_number(env, "RANK", rank->number);
    set_default_number(env, "NODE_RANK", rank->number);
    if (spec->resources.gpus <= 1)
        set_default_number(env, "LOCAL_RANK", 0);
    set_default(env, "PET_MASTER_ADDR", rank->leader_address);
    set_default_number(env, "PET_MASTER_PORT", rank->port);
    set_default_number(env, "PET_NNODES", spec->nodes);
    set_default_number(env, "PET_NODE_RANK", rank->number);
    set_default_number(env, "PET_NPROC_PER_NODE", MAX(spec->resources.gpus, 1));
}

/* The arguments are those of modules/_drover_ray.py. */
static void add_ray(const struct spec *spec, const struct launch_rank *rank, struct launch *launch)
{
    const struct spec_resources *resources = &spec->resources;
    struct strlist argv = { 0 };
    strlist_add(&argv, "python3");
    strlist_add(&argv, "-m");
    strlist_add(&argv, "_drover_ray");
    strlist_addf(&argv, "--head=%s", rank->leader_address);
    strlist_addf(&argv, "--port=%d", rank->port);
    strlist_addf(&argv, "--address=%s", rank->address);
    strlist_addf(&argv, "--rank=%" PRId64, rank->number);
    strlist_addf(&argv, "--nodes=%" PRId64, spec->nodes);
    if (resources->millicpus > 0)
        strlist_addf(&argv, "--cpus=%" PRId64, (resources->millicpus + 999) / 1000);
    if (resources->gpus >= 0)
        strlist_addf(&argv, "--gpus=%" PRId64, resources->gpus);
    if (resources->memory_bytes > 0)
        strlist_addf(&argv, "--memory=%" PRId64, resources->memory_bytes);
    if (rank->number == 0) {
        strlist_add(&argv, "--");
        strlist_add_all(&argv, &launch->argv);
    }
    strlist_free(&launch->argv);
    launch->argv = argv;
}

void gang_extend_launch(const struct spec *spec, const struct launch_rank *rank,
                        struct launch *launch)
{
    if (spec->launcher == LAUNCHER_RAY)
        add_ray(spec, rank, launch);
    else
        add_torch_variables(spec, rank, &launch->env);
}
