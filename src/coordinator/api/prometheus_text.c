#include "coordinator/api/prometheus_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The metric family that is being written. Its header is added with its first sample. */
struct metric_family {
    struct buf *out;
    const char *run;
    const char *name;
    const char *help;
    bool has_header;
};

static struct metric_family family_new(struct buf *out, const struct run_status *status,
                                       const char *name, const char *help)
{
    return (struct metric_family){ out, status->name, name, help, false };
}

static void add_label(struct buf *out, const char *name, const char *value)
{
    buf_addf(out, "%s=\"", name);
    for (const char *c = value; *c; c++) {
        if (strchr("\"\\\n", *c))
            buf_adds(out, "\\");
        buf_add(out, *c == '\n' ? "n" : c, 1);
    }
    buf_adds(out, "\"");
}

/* `label` may be NULL. */
static void add_sample(struct metric_family *family, const char *label, const char *label_value,
                       double value)
{
    struct buf *out = family->out;
    if (!isfinite(value))
        return;
    if (!family->has_header)
        buf_addf(out, "# HELP drover_%s %s\n# TYPE drover_%s %s\n", family->name, family->help,
                 family->name, strstr(family->name, "_total") ? "counter" : "gauge");
    family->has_header = true;
    buf_addf(out, "drover_%s{", family->name);
    add_label(out, "run", family->run);
    if (label) {
        buf_adds(out, ",");
        add_label(out, label, label_value);
    }
    buf_addf(out, "} %.15g\n", value);
}

static double nan_if_null(int64_t value)
{
    return value == NULL_INT ? NAN : (double)value;
}

static void add_task_counts(struct buf *out, const struct run_status *status)
{
    struct metric_family family = family_new(out, status, "tasks", "Tasks in each state.");
    for (enum task_state state = 0; state < TASK_STATE_COUNT; state++)
        add_sample(&family, "state", task_state_name(state), (double)status->tasks[state]);
}

struct gauge {
    const char *name;
    double value; /* in base units; NaN if it is unknown */
    const char *help;
};

static void add_run_gauges(struct buf *out, const struct run_status *status)
{
    const struct gauge gauges[] = {
        { "parallel", nan_if_null(status->parallel),
          "How many tasks or replicas may run at once." },
        { "best_value", status->best.value, "The best value of the metric so far." },
        { "gpu_seconds_total", status->usage.gpu_hours * 3600, "Time for which GPUs were held." },
        { "wanted_workers", status->autoscale.present ? (double)status->autoscale.workers : NAN,
          "Workers that autoscale wants." },
        { "ready_replicas", status->service.present ? (double)status->service.ready : NAN,
          "Replicas that take traffic." },
    };
    for (size_t i = 0; i < ARRAY_LEN(gauges); i++) {
        struct metric_family family = family_new(out, status, gauges[i].name, gauges[i].help);
        add_sample(&family, NULL, NULL, gauges[i].value);
    }
}

/* Returns one without a name once `index` is past the last. */
static struct gauge worker_gauge(const struct worker_status *worker, size_t index)
{
    const struct worker_sample *usage = &worker->usage;
    const struct gauge gauges[] = {
        { "worker_tasks", (double)worker->tasks, "Tasks that run on a worker." },
        { "worker_gpu_busy_ratio", nan_if_null(usage->gpu_percent) * 0.01,
          "Mean use of its GPUs." },
        { "worker_gpu_memory_bytes", nan_if_null(usage->gpu_memory_bytes), "GPU memory in use." },
        { "worker_gpu_capacity_bytes", nan_if_null(usage->gpu_memory_total_bytes),
          "All GPU memory." },
        { "worker_cpu_cores", usage->cpu, "Cores in use." },
        { "worker_memory_bytes", nan_if_null(usage->memory_bytes), "Memory in use." },
        { "worker_connections", nan_if_null(usage->connections), "Connections to its replica." },
    };
    return index < ARRAY_LEN(gauges) ? gauges[index] : (struct gauge){ 0 };
}

/* The format wants all samples of a family together, so the workers are the inner loop. */
static void add_worker_gauges(struct buf *out, const struct run_status *status)
{
    const struct worker_status *workers = status->workers.items;
    for (size_t index = 0; status->workers.len > 0; index++) {
        struct gauge first = worker_gauge(&workers[0], index);
        if (!first.name)
            return;
        struct metric_family family = family_new(out, status, first.name, first.help);
        for (size_t i = 0; i < status->workers.len; i++) {
            AUTO_FREE char *id = xasprintf("%" PRId64, workers[i].id);
            add_sample(&family, "worker", id, worker_gauge(&workers[i], index).value);
        }
    }
}

void prometheus_text_add(struct buf *out, const struct run_status *status)
{
    add_task_counts(out, status);
    add_run_gauges(out, status);
    add_worker_gauges(out, status);
}
