#include "coordinator/api/worker_status.h"

#include <math.h>

#include "coordinator/api/api_json.h"
#include "engine/gang/gang.h"
#include "engine/resources/rightsizing.h"
#include "engine/resources/worker_usage.h"
#include "engine/service/replica.h"
#include "engine/service/rollout.h"

#define MAX_DECISIONS 5

static json_t *reading(int64_t value)
{
    return value == USAGE_UNKNOWN ? json_null() : json_integer(value);
}

static json_t *unless_zero(int64_t value)
{
    return value ? json_integer(value) : json_null();
}

static json_t *rounded(double value, double steps)
{
    return json_finite(round(value * steps) / steps);
}

static json_t *describe_readings(struct usage usage)
{
    return json_pack(
        "{so so so so so so}", "gpu_percent", reading(usage.gpu_percent), "gpu_memory_bytes",
        reading(usage.gpu_memory_bytes), "gpu_memory_total_bytes",
        reading(usage.gpu_memory_total_bytes), "cpu",
        json_finite(usage.millicpus == USAGE_UNKNOWN ? NAN : (double)usage.millicpus / 1000),
        "memory_bytes", reading(usage.memory_bytes), "connections", reading(usage.connections));
}

static json_t *describe_workers(const struct coordinator *coordinator, int64_t now_ms)
{
    const struct engine *engine = &coordinator->engine;
    struct backend *backend = coordinator->backend;
    bool serves = engine->rules.spec->kind == SPEC_SERVICE;
    json_t *list = json_array();
    for (size_t i = 0; backend && i < engine->worker_count; i++) {
        const struct worker *worker = engine->workers[i];
        const struct task *replica = serves ? engine_replica(engine, worker) : NULL;
        json_t *entry = json_pack("{sI ss sI sI sI so? so? so}", "id", (json_int_t)worker->row.id,
                                  "state", worker_state_name(worker->row.state), "revision",
                                  (json_int_t)worker->row.revision, "gpu_count",
                                  (json_int_t)worker->row.gpus, "tasks", (json_int_t)worker->busy,
                                  "task", replica ? json_integer(replica->row.id) : NULL, "ready",
                                  serves ? json_boolean(replica_is_ready(worker)) : NULL, "usage",
                                  describe_readings(worker_usage_of(worker, now_ms)));
        json_object_set_new(entry, "rank",
                            gang_includes(engine, worker) ? json_integer(worker->rank)
                                                          : json_null());
        backend->ops->describe(backend, worker->row.id, entry);
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *describe_usage(const struct engine *engine)
{
    const struct usage_totals *tally = &engine->run.usage;
    AUTO(strlist_free) struct strlist advice = { 0 };
    rightsizing_list(engine->rules.spec, tally, &advice);
    return json_pack(
        "{so so so so so so so}", "gpu_hours", rounded((double)engine->run.gpu_ms / HOUR_MS, 1e6),
        "gpu_percent", rounded(worker_usage_mean_gpu_percent(tally), 10), "peak_gpu_memory_bytes",
        reading(tally->gpu_memory_total_bytes ? tally->peak_gpu_memory_bytes : USAGE_UNKNOWN),
        "gpu_memory_total_bytes", unless_zero(tally->gpu_memory_total_bytes), "cpu",
        rounded(worker_usage_mean_cpus(tally), 1000), "peak_memory_bytes",
        unless_zero(tally->peak_memory_bytes), "advice", json_texts(&advice));
}

static json_t *describe_service(const struct coordinator *coordinator)
{
    const struct engine *engine = &coordinator->engine;
    struct backend *backend = coordinator->backend;
    if (engine->rules.spec->kind != SPEC_SERVICE)
        return json_null();
    struct replica_counts roll = rollout_count_replicas(engine);
    json_t *service =
        json_pack("{sn si sI sI sI ss? so}", "address", "port", engine->rules.spec->serve.port,
                  "replicas", (json_int_t)(backend ? engine_parallel(engine) : 0), "ready",
                  (json_int_t)roll.updated_ready + roll.old_ready, "updated",
                  (json_int_t)roll.updated_ready, "rollout", backend ? rollout_state(engine) : NULL,
                  "trouble", json_text(engine->run.service.rollout_failure));
    if (backend)
        backend->ops->describe_service(backend, service);
    return service;
}

static bool add_decision(void *list, void *record)
{
    json_array_insert_new(list, 0, api_json_decision(record));
    return json_array_size(list) < MAX_DECISIONS;
}

static json_t *describe_autoscale(const struct coordinator *coordinator)
{
    const struct engine *engine = &coordinator->engine;
    const struct spec_autoscale *spec = &engine->rules.spec->autoscale;
    if (!spec->max)
        return json_null();
    return json_pack(
        "{sI sI sI so s[]}", "min", (json_int_t)spec->min, "max", (json_int_t)spec->max, "workers",
        (json_int_t)engine_autoscaled_workers(engine), "held",
        json_text(coordinator->backend ? engine->autoscaler.hold_reason : NULL), "decisions");
}

static json_t *describe_sharing(const struct engine *engine)
{
    const struct spec_resources *asked = &engine->rules.spec->resources;
    return unless_zero(asked->gpu_auto            ? engine->run.tasks_per_gpu
                       : asked->tasks_per_gpu > 1 ? asked->tasks_per_gpu
                                                  : 0);
}

int worker_status_describe(const struct coordinator *coordinator, json_t *status, struct error *err)
{
    const struct engine *engine = &coordinator->engine;
    int64_t now_ms = coordinator_now_ms(coordinator);
    AUTO(strlist_free) struct strlist warnings = { 0 };
    worker_usage_list_warnings(engine, now_ms, &warnings);
    json_object_set_new(status, "workers", describe_workers(coordinator, now_ms));
    json_object_set_new(status, "usage", describe_usage(engine));
    json_object_set_new(status, "warnings", json_texts(&warnings));
    json_object_set_new(status, "tasks_per_gpu", describe_sharing(engine));
    json_object_set_new(status, "autoscale", describe_autoscale(coordinator));
    json_object_set_new(status, "service", describe_service(coordinator));

    /* What keeps a backend from making a replica shows on no worker. */
    json_t *trouble = json_at(status, "service.trouble");
    if (json_is_string(trouble) && !json_get_text(status, "waiting"))
        json_object_set(status, "waiting", trouble);
    json_t *decisions = json_at(status, "autoscale.decisions");
    return decisions ? store_query(coordinator->store, QUERY_LAST_SCALING_EVENTS,
                                   (struct query_args){ 0 }, add_decision, decisions, err)
                     : 0;
}
