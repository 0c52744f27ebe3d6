#include "platform/local/capacity.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/host_limits.h"
#include "base/number.h"
#include "base/text.h"
#include "platform/fd_budget.h"
#include "platform/local/service_balancer.h"
#include "spec/launch/template.h"
#include "spec/workload_traits.h"

#define MPS_VARIABLE "CUDA_MPS_PIPE_DIRECTORY"
#define MPS_DEFAULT_PIPE "/tmp/nvidia-mps/control"

/* A missing program is only a warning, since `prepare` or the user may yet make it. A program that
 * an item names is not known yet. */
static void check_program(const struct backend_config *config, const struct launch *first,
                          struct strlist *warnings)
{
    const char *search_path = strlist_getenv(&first->env, "PATH");
    search_path = search_path ? search_path : strlist_getenv(config->environment, "PATH");
    if (config->spec->has_prepare || !search_path || first->argv.len == 0 ||
        strstr(first->argv.items[0], "$DROVER_") ||
        fs_has_program(first->argv.items[0], search_path, config->folder))
        return;
    const struct template_part *part = config->spec->command->parts;
    while (part && part->kind != TEMPLATE_PART_ENVVAR)
        part = part->next;
    if (part)
        spec_warn(config->spec, "command", warnings,
                  "${envvar:%s} leads to no program that can be run", part->text);
    else
        spec_warn(config->spec, "command", warnings, "there is no program %s that can be run",
                  first->argv.items[0]);
}

/* Returns what the spec's resources are for. */
static const char *name_unit(const struct spec *spec)
{
    return spec->is_finish ? "finish" : spec->resources.gpu_auto ? "a worker" : "a task";
}

static int find_gpus(const struct spec *spec, const struct strlist *environment,
                     struct gpu_list *gpus, struct error *err)
{
    int64_t nodes = MAX(spec->nodes, 1);
    int64_t wanted = spec->resources.gpus * nodes;
    const char *visible = strlist_getenv(environment, "CUDA_VISIBLE_DEVICES");
    bool listed = gpu_discovery_find(visible, gpus, err) == 0;
    if (listed && (int64_t)gpus->len >= wanted)
        return 0;
    AUTO(buf_free) struct buf what = { 0 };
    if (spec->resources.gpu_auto || spec->resources.tasks_per_gpu > 1)
        buf_adds(&what, "tasks are to share a GPU, but ");
    else
        buf_addf(&what, "%s needs %" PRId64 " GPU%s, but ", name_unit(spec), wanted,
                 text_plural(wanted));
    if (!listed)
        buf_addf(&what, "none was found (%s)", err->message);
    else if (visible)
        buf_addf(&what, "CUDA_VISIBLE_DEVICES=%s allows %zu", visible, gpus->len);
    else
        buf_addf(&what, "this machine has %zu", gpus->len);
    buf_addf(&what, "; try --set %s.gpu=%" PRId64, spec_resources_key(spec),
             (int64_t)gpus->len / nodes);
    return spec_refuse(spec, "resources.gpu", err, "%s", what.data);
}

/* The file may ask for another order of the GPUs, and a client of MPS numbers only those that its
 * daemon has. */
bool machine_needs_uuids(const struct strlist *environment, const struct launch *first)
{
    const char *order = strlist_getenv(&first->env, "CUDA_DEVICE_ORDER");
    return (order && !text_equal(order, "PCI_BUS_ID")) ||
           strlist_getenv(&first->env, MPS_VARIABLE) || strlist_getenv(environment, MPS_VARIABLE) ||
           access(MPS_DEFAULT_PIPE, F_OK) == 0;
}

int64_t machine_millicpus(void)
{
    return 1000 * host_limits_count_cores();
}

int64_t machine_memory_bytes(void)
{
    return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

/* Lowers `*fits` to the number of times that the file's CPUs and memory fit into the machine. The
 * file gives them for a task, or with `gpu: auto` for a worker. */
static int fit_cpu_and_memory(const struct spec *spec, int64_t *fits, struct error *err)
{
    const struct spec_resources *wanted = &spec->resources;
    int64_t millicpus = machine_millicpus();
    int64_t memory_bytes = machine_memory_bytes();
    const char *unit = name_unit(spec);
    AUTO(buf_free) struct buf what = { 0 };
    if (wanted->millicpus > millicpus) {
        buf_addf(&what,
                 "%s needs %g CPUs, but this machine has %" PRId64 "; try --set %s.cpu=%" PRId64,
                 unit, (double)wanted->millicpus / 1000, millicpus / 1000, spec_resources_key(spec),
                 millicpus / 1000);
        return spec_refuse(spec, "resources.cpu", err, "%s", what.data);
    }
    if (wanted->memory_bytes > memory_bytes) {
        buf_addf(&what, "%s needs ", unit);
        number_add_bytes(&what, wanted->memory_bytes);
        buf_adds(&what, " of memory, but this machine has ");
        number_add_bytes(&what, memory_bytes);
        buf_addf(&what, "; ask for less with --set %s.memory=SIZE", spec_resources_key(spec));
        return spec_refuse(spec, "resources.memory", err, "%s", what.data);
    }
    if (wanted->millicpus)
        *fits = MIN(*fits, millicpus / wanted->millicpus);
    if (wanted->memory_bytes)
        *fits = MIN(*fits, memory_bytes / wanted->memory_bytes);
    return 0;
}

struct capacity machine_capacity(const struct spec_resources *wanted,
                                 struct machine_resources available)
{
    int64_t most = wanted->gpus > 0 ? available.gpus / wanted->gpus : SPEC_MAX_PARALLEL;
    int64_t fit = MAX(available.fits / wanted->tasks_per_gpu, 1);
    bool asks = wanted->gpus > 0 || wanted->millicpus || wanted->memory_bytes;
    return (struct capacity){ asks ? MIN(fit, most) : 1, most, -1 };
}

void machine_warn_if_oversubscribed(const struct spec *spec, struct machine_resources available,
                                    struct strlist *warnings)
{
    const struct spec_resources *wanted = &spec->resources;
    struct capacity capacity = machine_capacity(wanted, available);
    bool scales = spec->autoscale.max > 0;
    const char *key = scales ? "autoscale.max" : spec->parallel ? "parallel" : "resources.gpu";

    /* `autoscale` counts workers, and `parallel` counts tasks. */
    int64_t slots = wanted->gpu_auto ? SPEC_MAX_TASKS_PER_GPU : wanted->tasks_per_gpu;
    int64_t most = capacity.max_workers * (scales ? 1 : slots);
    const char *unit = workload_of(spec->kind)->task_noun;
    if ((scales ? spec->autoscale.max : spec->parallel) > most) {
        spec_warn(spec, key, warnings,
                  "there are GPUs for only %" PRId64 " %s%s at once, so no more will run", most,
                  scales && slots > 1 ? "worker" : unit, text_plural(most));
        return;
    }

    /* This is in the same unit as `available.fits`. */
    int64_t at_once =
        (scales ? spec->autoscale.max : capacity.default_workers) * wanted->tasks_per_gpu;
    if (spec->parallel)
        at_once = wanted->gpu_auto ? MIN(spec->parallel, capacity.max_workers) : spec->parallel;
    if (at_once > available.fits)
        spec_warn(spec, key, warnings,
                  "%" PRId64 " %ss will share CPUs and memory that are enough for %" PRId64,
                  at_once, wanted->gpu_auto ? "worker" : unit, available.fits);
}

/* Rescales `available` so that a gang counts as one worker. */
static void fit_gangs(const struct spec *spec, struct machine_resources *available,
                      struct strlist *warnings)
{
    if (available->fits < spec->nodes)
        spec_warn(spec, "nodes", warnings,
                  "%" PRId64 " workers will share CPUs and memory that are enough for %" PRId64,
                  spec->nodes, available->fits);
    available->fits = MAX(available->fits / spec->nodes, 1);
    available->gpus /= spec->nodes;
}

/* It lists the GPUs if only `finish` uses any. */
static int check_finish(const struct backend_config *config, struct machine *machine,
                        struct error *err)
{
    struct spec finish = spec_of_finish(config->spec);
    int64_t fits = INT64_MAX;
    if (fit_cpu_and_memory(&finish, &fits, err) < 0)
        return -1;
    if (finish.resources.gpus <= (int64_t)machine->gpus.len)
        return 0;
    gpu_list_free(&machine->gpus);
    return find_gpus(&finish, config->environment, &machine->gpus, err);
}

int machine_check(const struct backend_config *config, const struct launch *first,
                  struct machine *machine, struct strlist *warnings, struct error *err)
{
    const struct spec *spec = config->spec;
    const struct spec_resources *wanted = &spec->resources;
    struct machine_resources available = { .fits = INT64_MAX };
    if (!spec->isolate && access(config->folder, X_OK) < 0)
        return error_set(err, ERR_INVALID,
                         "the run's folder cannot be entered: %s: %s; put it back", config->folder,
                         strerror(errno));
    if (fit_cpu_and_memory(spec, &available.fits, err) < 0 ||
        fd_budget_check(spec, warnings, err) < 0 ||
        (workload_of(spec->kind)->serves_traffic &&
         local_service_check_port(config, warnings, err) < 0))
        return -1;
    check_program(config, first, warnings);
    if (wanted->gpus > 0 && find_gpus(spec, config->environment, &machine->gpus, err) < 0)
        return -1;
    if (spec->finish.command && check_finish(config, machine, err) < 0)
        return -1;
    machine->needs_uuids = machine->gpus.len > 0 && machine_needs_uuids(config->environment, first);
    available.gpus = (int64_t)machine->gpus.len;
    if (spec->nodes)
        fit_gangs(spec, &available, warnings);
    machine->capacity = machine_capacity(wanted, available);
    machine->capacity.max_workers =
        MIN(machine->capacity.max_workers, fd_budget_max_workers() / MAX(spec->nodes, 1));
    machine_warn_if_oversubscribed(spec, available, warnings);
    return 0;
}

void machine_free(struct machine *machine)
{
    gpu_list_free(&machine->gpus);
}
