#include "coordinator/api/worker_status.h"

#include <math.h>
#include <string.h>

#include "coordinator/api/shared_reply_fields.h"
#include "engine/gang/gang.h"
#include "engine/packing/packing_summary.h"
#include "engine/resources/rightsizing.h"
#include "engine/resources/worker_usage.h"
#include "engine/service/replica_tasks.h"
#include "engine/service/rollout.h"
#include "engine/service/sleep.h"
#include "spec/workload_traits.h"

#define MAX_DECISIONS 5

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(USAGE_UNKNOWN == NULL_INT, "a sample is copied as it is");

static int64_t null_if_zero(int64_t value)
{
    return value ? value : NULL_INT;
}

static double rounded(double value, double steps)
{
    return round(value * steps) / steps;
}

static struct worker_sample describe_sample(struct usage usage)
{
    return (struct worker_sample){
        .gpu_percent = usage.gpu_percent,
        .gpu_memory_bytes = usage.gpu_memory_bytes,
        .gpu_memory_total_bytes = usage.gpu_memory_total_bytes,
        .cpu = usage.millicpus == USAGE_UNKNOWN ? NAN : (double)usage.millicpus / 1000,
        .memory_bytes = usage.memory_bytes,
        .connections = usage.connections,
    };
}

/* Replicas go by their number, and workers that have none follow. */
static int compare_replicas(const void *left, const void *right)
{
    const struct worker_status *a = left;
    const struct worker_status *b = right;
    if (a->task == b->task)
        return (a->id > b->id) - (a->id < b->id);
    return !a->task || (b->task && a->task > b->task) ? 1 : -1;
}

static void describe_workers(const struct loaded_run *run, int64_t now_ms,
                             struct run_status *status)
{
    const struct engine *engine = &run->engine;
    struct backend *backend = run->backend;
    bool serves = workload_of(engine->rules.spec->kind)->serves_traffic;
    LIST_RESERVE(&status->memory, status->workers, engine->worker_count);
    for (size_t i = 0; backend && i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        const struct task *replica = serves ? engine_replica(engine, worker) : NULL;
        json_t *location = field_storage_keep(&status->memory, json_object());
        backend->ops->describe(backend, worker->row.id, location);
        status->workers.items[status->workers.len++] = (struct worker_status){
            .id = worker->row.id,
            .state = worker->row.state,
            .revision = worker->row.revision,
            .gpu_count = worker->row.gpus,
            .tasks = (int64_t)worker->busy,
            .task = replica ? replica->row.id : 0,
            .ready = !serves                          ? OPTIONAL_NULL
                     : replica_tasks_is_ready(worker) ? OPTIONAL_TRUE
                                                      : OPTIONAL_FALSE,
            .usage = describe_sample(worker_usage_of(worker, now_ms)),
            .rank = gang_includes(engine, worker) ? worker->rank : NULL_INT,
            .location = location,
        };
    }
    if (serves && status->workers.len > 1)
        qsort(status->workers.items, status->workers.len, sizeof(struct worker_status),
              compare_replicas);
}

static struct usage_summary describe_usage(const struct engine *engine,
                                           struct field_storage *memory)
{
    const struct usage_totals *totals = &engine->run.usage;
    AUTO(strlist_free) struct strlist advice = { 0 };
    rightsizing_list(engine->rules.spec, totals, &advice);
    return (struct usage_summary){
        .gpu_hours = rounded((double)engine->run.gpu_ms / HOUR_MS, 1e6),
        .gpu_percent = rounded(worker_usage_mean_gpu_percent(totals), 10),
        .peak_gpu_memory_bytes =
            totals->gpu_memory_total_bytes ? totals->peak_gpu_memory_bytes : NULL_INT,
        .gpu_memory_total_bytes = null_if_zero(totals->gpu_memory_total_bytes),
        .cpu = rounded(worker_usage_mean_cpus(totals), 1000),
        .peak_memory_bytes = null_if_zero(totals->peak_memory_bytes),
        .advice = field_storage_texts(memory, &advice),
    };
}

static struct service_status describe_service(const struct loaded_run *run,
                                              struct field_storage *memory)
{
    static const enum sleep_status sleep_statuses[] = { [SLEEP_AWAKE] = SLEEP_STATUS_AWAKE,
                                                        [SLEEP_ASLEEP] = SLEEP_STATUS_ASLEEP,
                                                        [SLEEP_WAKING] = SLEEP_STATUS_WAKING,
                                                        [SLEEP_NEVER] = SLEEP_STATUS_NONE };
    const struct engine *engine = &run->engine;
    struct backend *backend = run->backend;
    if (!workload_of(engine->rules.spec->kind)->serves_traffic)
        return (struct service_status){ .rollout = ROLLOUT_STATUS_NONE,
                                        .sleep = SLEEP_STATUS_NONE };
    struct replica_counts counts = rollout_count_replicas(engine);
    struct service_status service = {
        .present = true,
        .port = engine->rules.spec->serve.port,
        .replicas = backend ? engine_parallel(engine) : 0,
        .ready = counts.updated_ready + counts.old_ready,
        .updated = counts.updated_ready,
        .rollout = backend ? rollout_status_from_name(rollout_state(engine)) : ROLLOUT_STATUS_NONE,
        .sleep = sleep_statuses[sleep_phase(engine)],
        .held = backend ? engine->sleep.traffic.held : 0,
        .problem = engine->run.service.rollout_failure,
    };
    if (backend) {
        json_t *overrides = field_storage_keep(memory, json_object());
        backend->ops->describe_service(backend, overrides);
        json_fields_update(&service_status_fields, overrides, NULL, &service);
    }
    if (backend && engine->sleep.expiry_text && !engine->run.service.rollout_failure)
        service.problem = engine->sleep.expiry_text;
    return service;
}

/* The query gives the newest decision first. */
static bool prepend_decision(void *context, void *record)
{
    struct run_status *status = context;
    struct autoscale_decision *decisions = status->autoscale.decisions.items;
    memmove(decisions + 1, decisions, status->autoscale.decisions.len++ * sizeof(*decisions));
    decisions[0] = api_records_decision(&status->memory, record);
    return status->autoscale.decisions.len < MAX_DECISIONS;
}

static int describe_autoscale(const struct loaded_run *run, int64_t now_ms,
                              struct run_status *status, struct error *err)
{
    const struct engine *engine = &run->engine;
    const struct spec_autoscale *spec = &engine->rules.spec->autoscale;
    if (!spec->max)
        return 0;
    const char *obstacle = sleep_obstacle(engine, now_ms);
    status->autoscale = (struct autoscale_status){
        .present = true,
        .min = spec->min,
        .max = spec->max,
        .workers = engine_autoscaled_workers(engine),
        .held = !run->backend ? NULL
                : obstacle    ? obstacle
                              : engine->autoscaler.hold_reason,
    };
    LIST_RESERVE(&status->memory, status->autoscale.decisions, MAX_DECISIONS);
    return store_query(run->store, QUERY_LAST_SCALING_EVENTS, (struct query_args){ 0 },
                       prepend_decision, status, err);
}

/* Returns 0 unless tasks share GPUs. */
static int64_t count_tasks_per_gpu(const struct engine *engine)
{
    const struct spec_resources *asked = &engine->rules.spec->resources;
    return asked->gpu_auto            ? engine->run.tasks_per_gpu
           : asked->tasks_per_gpu > 1 ? asked->tasks_per_gpu
                                      : 0;
}

static void describe_packing(const struct engine *engine, struct run_status *status)
{
    if (!engine->rules.spec->resources.gpu_auto)
        return;
    struct packing_knowledge known;
    packing_knowledge_decode(&engine->run.packing, engine->run.revision, &known);
    struct level_speed levels[LEVEL_COUNT];
    size_t count = packing_summary_list_levels(&known, levels);
    LIST_RESERVE(&status->memory, status->packing, count);
    for (size_t i = 0; i < count; i++)
        status->packing.items[status->packing.len++] =
            (struct packing_level){ levels[i].tasks, rounded(levels[i].speed, 100),
                                    rounded(levels[i].error, 100) };
}

static const char *describe_additions(struct backend *backend, struct field_storage *memory)
{
    if (!backend || !backend->ops->describe_additions)
        return NULL;
    AUTO_FREE char *text = backend->ops->describe_additions(backend);
    return json_string_value(field_storage_keep(memory, json_text(text)));
}

int worker_status_describe(const struct loaded_run *run, int64_t now_ms, struct run_status *status,
                           struct error *err)
{
    const struct engine *engine = &run->engine;
    AUTO(strlist_free) struct strlist warnings = { 0 };
    worker_usage_list_warnings(engine, now_ms, &warnings);
    describe_workers(run, now_ms, status);
    status->usage = describe_usage(engine, &status->memory);
    status->warnings = field_storage_texts(&status->memory, &warnings);
    status->additions = describe_additions(run->backend, &status->memory);
    status->manifests_refusal = run->manifests_refusal;
    status->tasks_per_gpu = count_tasks_per_gpu(engine);
    describe_packing(engine, status);
    status->service = describe_service(run, &status->memory);

    /* Whatever keeps a backend from creating a replica shows on no worker. */
    if (!status->waiting && status->service.sleep != SLEEP_STATUS_ASLEEP)
        status->waiting = status->service.problem;
    return describe_autoscale(run, now_ms, status, err);
}
