#include "spec/launch/library_defaults.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "spec/launch/template.h"

/* numexpr reports an error if OMP_NUM_THREADS asks for more. */
#define MAX_THREADS 64

static const struct node *find_in_env(const struct spec *spec, const char *name)
{
    const struct template *entry = spec->env;
    while (entry && !text_equal(entry->node->key, name))
        entry = entry->next;
    return entry ? entry->node : NULL;
}

static bool is_in_file(const struct spec *spec, const char *name)
{
    return find_in_env(spec, name) || strlist_has(&spec->secrets, name);
}

static bool is_set(const struct spec *spec, const struct worker_host *host, const char *name)
{
    return is_in_file(spec, name) || strlist_getenv(&host->variables, name);
}

static bool is_count(const char *value)
{
    return value[strspn(value, "0123456789,")] == '\0';
}

/* A placeholder becomes a question mark. */
static void add_command_text(const struct spec *spec, struct buf *out)
{
    for (const struct template *word = spec->command; word; word = word->next) {
        for (const struct template_part *part = word->parts; part; part = part->next)
            buf_adds(out, part->kind == TEMPLATE_PART_TEXT ? part->text : "?");
        buf_adds(out, " ");
    }
}

/* True if an option that begins with `start` is given a value other than 1. */
static bool asks_for_several(const char *command, const char *start)
{
    while ((command = strstr(command, start))) {
        command += strcspn(command, "= ");
        command += strspn(command, "= ");
        if (command[0] != '1' || !isspace((unsigned char)command[1]))
            return true;
    }
    return false;
}

/* True if the command starts a number of processes that need not be its number of GPUs. */
static bool starts_own_processes(const struct spec *spec)
{
    AUTO(buf_free) struct buf text = { 0 };
    add_command_text(spec, &text);
    const char *command = buf_str(&text);
    const struct node *written = find_in_env(spec, "PET_NPROC_PER_NODE");
    return asks_for_several(command, "--nproc") || asks_for_several(command, "--num_processes") ||
           asks_for_several(command, "--num-processes") || strstr(command, "mpirun") ||
           strstr(command, "mpiexec") || (written && !text_equal(written->text, "1"));
}

int64_t library_count_threads(const struct spec *spec, const struct worker_host *host,
                              struct cpu_sharers sharers)
{
    /* Ray gives each of its own tasks the threads that it asked for, unless the variable is set. */
    if (spec->launcher == LAUNCHER_RAY && !sharers.is_prepare)
        return 0;
    int64_t all = MIN(host->cores, INT32_MAX) * 1000;
    int64_t allowed = host->limit_millicpus ? host->limit_millicpus : sharers.millicpus;

    /* Such a container has an unknown number of neighbours, so no core is surely its own. */
    if (spec->capabilities.containers && !allowed)
        return sharers.tasks > 1 ? 1 : 0;
    allowed = allowed ? MIN(allowed, all) : all;
    if (!spec->capabilities.containers && sharers.tasks == 1 && allowed == all)
        return 0;
    if (!sharers.is_prepare && starts_own_processes(spec))
        return 1;
    int64_t processes = sharers.is_prepare ? 1 : MAX(spec->resources.gpus, 1);
    return MIN(MAX(allowed / 1000 / sharers.tasks / processes, 1), MAX_THREADS);
}

bool library_keeps_inherited(const struct spec *spec, const char *entry)
{
    const struct library_variable *variable = library_variable_of(entry);
    return variable && variable->setting == LIBRARY_THREADS && is_count(strchr(entry, '=') + 1) &&
           !is_in_file(spec, variable->name) && !strlist_has(&spec->variables, variable->name);
}

/* numexpr takes its maximum for its number of threads, but only if OMP_NUM_THREADS is unset. */
static void keep_numexpr_threads(const struct spec *spec, const struct worker_host *host,
                                 struct strlist *out)
{
    const struct node *written = find_in_env(spec, "NUMEXPR_MAX_THREADS");
    const char *most = written ? written->text : strlist_getenv(out, "NUMEXPR_MAX_THREADS");
    if (most && is_count(most) && !is_set(spec, host, "NUMEXPR_NUM_THREADS"))
        strlist_addf(out, "NUMEXPR_NUM_THREADS=%s", most);
}

void library_list_threads(const struct spec *spec, const struct worker_host *host, int64_t threads,
                          struct strlist *out)
{
    for (size_t i = 0; i < host->variables.len; i++)
        if (library_keeps_inherited(spec, host->variables.items[i]))
            strlist_add(out, host->variables.items[i]);
    if (!threads || is_set(spec, host, "OMP_NUM_THREADS"))
        return;
    for (const struct library_variable *variable = library_variables; variable->name; variable++) {
        bool has_old_name = text_equal(variable->name, "RAYON_NUM_THREADS") &&
                            is_set(spec, host, "RAYON_RS_NUM_CPUS");
        if (variable->gets_share && !is_set(spec, host, variable->name) && !has_old_name)
            strlist_addf(out, "%s=%" PRId64, variable->name, threads);
    }
    keep_numexpr_threads(spec, host, out);
    if (threads > 1)
        strlist_addf(out, THREAD_SHARE_VARIABLE "=%" PRId64, threads);
}

void library_add_gpu_sharing(const struct spec *spec, const struct worker_host *host,
                             struct strlist *env)
{
    if (!spec->resources.gpu_auto && spec->resources.tasks_per_gpu <= 1)
        return;
    if (!is_set(spec, host, "TF_FORCE_GPU_ALLOW_GROWTH"))
        strlist_add(env, "TF_FORCE_GPU_ALLOW_GROWTH=true");

    /* Whoever gives JAX a fraction has chosen what it is to allocate at the start. */
    if (!is_set(spec, host, "XLA_PYTHON_CLIENT_PREALLOCATE") &&
        !is_set(spec, host, "XLA_PYTHON_CLIENT_MEM_FRACTION") &&
        !is_set(spec, host, "XLA_CLIENT_MEM_FRACTION"))
        strlist_add(env, "XLA_PYTHON_CLIENT_PREALLOCATE=false");
}
