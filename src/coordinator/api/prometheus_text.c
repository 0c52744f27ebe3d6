#include "coordinator/api/prometheus_text.h"

#include <string.h>

enum scope {
    OF_RUN,
    OF_STATE,  /* the path leads to an object, with a value for each state of a task */
    OF_WORKER, /* the path starts from each worker */
};

struct series {
    const char *name;
    enum scope scope;
    const char *path;
    double factor; /* to base units */
    const char *help;
};

static const struct series all_series[] = {
    { "tasks", OF_STATE, "tasks", 1, "Tasks in each state." },
    { "parallel", OF_RUN, "parallel", 1, "How many tasks or replicas may run at once." },
    { "best_value", OF_RUN, "best.value", 1, "The best value of the metric so far." },
    { "gpu_seconds_total", OF_RUN, "usage.gpu_hours", 3600, "Time for which GPUs were held." },
    { "wanted_workers", OF_RUN, "autoscale.workers", 1, "Workers that autoscale wants." },
    { "ready_replicas", OF_RUN, "service.ready", 1, "Replicas that take traffic." },
    { "worker_tasks", OF_WORKER, "tasks", 1, "Tasks that run on a worker." },
    { "worker_gpu_busy_ratio", OF_WORKER, "usage.gpu_percent", 0.01, "Mean use of its GPUs." },
    { "worker_gpu_memory_bytes", OF_WORKER, "usage.gpu_memory_bytes", 1, "GPU memory in use." },
    { "worker_gpu_capacity_bytes", OF_WORKER, "usage.gpu_memory_total_bytes", 1,
      "All GPU memory." },
    { "worker_cpu_cores", OF_WORKER, "usage.cpu", 1, "Cores in use." },
    { "worker_memory_bytes", OF_WORKER, "usage.memory_bytes", 1, "Memory in use." },
    { "worker_connections", OF_WORKER, "usage.connections", 1, "Connections to its replica." },
};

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

static void add_sample(struct buf *out, const struct series *series, const char *run,
                       const char *label, const char *label_value, const json_t *value)
{
    if (!json_is_number(value))
        return;
    buf_addf(out, "drover_%s{", series->name);
    add_label(out, "run", run);
    if (label) {
        buf_adds(out, ",");
        add_label(out, label, label_value);
    }
    buf_addf(out, "} %.15g\n", json_number_value(value) * series->factor);
}

static void add_samples(struct buf *out, const struct series *series, const json_t *status)
{
    const char *run = json_get_text(status, "name");
    const json_t *workers = json_object_get(status, "workers");
    const char *state;
    json_t *count;
    switch (series->scope) {
    case OF_RUN:
        add_sample(out, series, run, NULL, NULL, json_at(status, series->path));
        break;
    case OF_STATE:
        json_object_foreach (json_at(status, series->path), state, count)
            add_sample(out, series, run, "state", state, count);
        break;
    case OF_WORKER:
        for (size_t i = 0; i < json_array_size(workers); i++) {
            const json_t *worker = json_array_get(workers, i);
            AUTO_FREE char *id = json_format(json_object_get(worker, "id"));
            add_sample(out, series, run, "worker", id, json_at(worker, series->path));
        }
        break;
    }
}

void prometheus_text_add(struct buf *out, const json_t *status)
{
    for (size_t i = 0; i < ARRAY_LEN(all_series); i++) {
        const struct series *series = &all_series[i];
        AUTO(buf_free) struct buf samples = { 0 };
        add_samples(&samples, series, status);
        if (samples.len > 0)
            buf_addf(out, "# HELP drover_%s %s\n# TYPE drover_%s %s\n%s", series->name,
                     series->help, series->name,
                     strstr(series->name, "_total") ? "counter" : "gauge", samples.data);
    }
}
