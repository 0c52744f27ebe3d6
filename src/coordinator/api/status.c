#include "coordinator/api/status.h"
#include "coordinator/api/auto_saving.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "balancer/supervisor.h"
#include "base/fs.h"
#include "coordinator/api/api_steer.h"
#include "coordinator/api/finish_status.h"
#include "coordinator/api/leaderboard_status.h"
#include "coordinator/api/preload_saving.h"
#include "coordinator/api/quota_status.h"
#include "coordinator/api/repeats_status.h"
#include "coordinator/api/shared_reply_fields.h"
#include "coordinator/api/worker_status.h"
#include "coordinator/artifacts/artifact_store.h"
#include "engine/batch/chain.h"
#include "engine/batch/item_batching.h"
#include "engine/batch/trials.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/rescore.h"
#include "engine/metrics/run_line_choice.h"
#include "engine/resources/stall_watch.h"
#include "engine/steering/steering_log.h"
#include "engine/wait_reason.h"
#include "spec/workload_traits.h"
#include "wire/rerun_request.h"

#define MAX_FAILURES 5

/* Parameters can be large, so a status stops listing them at this size. */
#define MAX_PARAMS_BYTES (2 * MIB)

static double seconds(int64_t duration_ms)
{
    return (double)MAX(duration_ms, 0) / SECOND_MS;
}

/* Returns NULL_INT for a run with no set end. */
static int64_t count_total(const struct engine *engine)
{
    int64_t uncreated =
        item_batching_is_open(engine) || !workload_of(engine->rules.spec->kind)->runs_to_completion
            ? TASK_SOURCE_ENDLESS
            : engine_count_uncreated(engine);
    int64_t others = engine->run.last_task + trials_count_deferred(engine);
    return uncreated > TASK_SOURCE_ENDLESS - others - 1 ? NULL_INT : others + uncreated;
}

/* Tasks that have not been created yet count as pending. */
static void count_tasks(const struct engine *engine, struct run_status *status)
{
    status->total = count_total(engine);
    memcpy(status->tasks, engine->run.counts, sizeof(status->tasks));
    if (status->total != NULL_INT)
        status->tasks[TASK_PENDING] += status->total - engine->run.last_task;
}

static double estimate_seconds_left(const struct loaded_run *run, int64_t now_ms)
{
    const struct engine *engine = &run->engine;
    const struct run_record *record = &engine->run;
    int64_t done = record->last_task - record->counts[TASK_PENDING] - record->counts[TASK_RUNNING];
    int64_t left = count_total(engine) - done;
    if (!run->backend || engine_is_halting(engine) || done == 0 || left <= 0)
        return NAN;
    double each_ms = (double)record->attempts_ms / (double)done;
    double work_ms = each_ms * (double)left;
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->row.state == TASK_RUNNING)
            work_ms -= fmin((double)(now_ms - engine->tasks[i]->row.started_ms), each_ms);
    if (work_ms < 1) /* Every task that is left is overdue, and may have hung. */
        return NAN;
    return round(work_ms / (double)MIN(engine_parallel(engine), left)) / SECOND_MS;
}

static void describe_running(const struct engine *engine, int64_t now_ms, struct run_status *status)
{
    struct field_storage *memory = &status->memory;
    size_t count = 0;
    for (size_t i = 0; i < engine->task_count; i++)
        count += engine->tasks[i]->row.state == TASK_RUNNING;
    LIST_RESERVE(memory, status->running, count);
    size_t params_bytes = 0;
    int64_t peers_ms = stall_watch_survey(engine);
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        const struct task_record *row = &task->row;
        if (row->state != TASK_RUNNING || task_is_finish(row))
            continue;
        int64_t stalled_ms = stall_watch_stalled_ms(engine, task, peers_ms, now_ms);
        struct running_task *running = &status->running.items[status->running.len++];
        *running = (struct running_task){
            .task = row->id,
            .attempt = row->attempts,
            .worker = row->worker,
            .inputs = api_records_first_item(memory, row),
            .latest = report_processing_latest(engine, task),
            .step = report_processing_step(engine, task),
            .elapsed_seconds = seconds(now_ms - row->started_ms),
            .checkpoint_age_seconds = row->latest.id ? seconds(now_ms - row->latest.at_ms) : NAN,
            .stalled_seconds = stalled_ms ? seconds(stalled_ms) : NAN,
        };
        params_bytes += strlen(row->params);
        if (params_bytes < MAX_PARAMS_BYTES)
            running->inputs.params = api_records_parse_json(memory, row->params);
    }
}

static void describe_disruptions(const struct engine *engine, struct run_status *status)
{
    LIST_RESERVE(&status->memory, status->disruptions, engine->disruption_count);
    for (size_t i = 0; i < engine->disruption_count; i++)
        status->disruptions.items[status->disruptions.len++] = (struct disruption_status){
            api_records_time(&status->memory, engine->disruptions[i].at_ms),
            engine->disruptions[i].text,
        };
}

static void describe_steering(const struct engine *engine, struct run_status *status)
{
    json_t *entries = field_storage_keep(&status->memory, steering_log_read(engine));
    LIST_RESERVE(&status->memory, status->steering, json_array_size(entries));
    for (size_t i = 0; i < json_array_size(entries); i++)
        json_fields_decode(&steering_status_fields, json_array_get(entries, i), NULL,
                           &status->steering.items[status->steering.len++]);
    status->paused_by_hand = engine->run.batch.paused_by_hand;
}

static int describe_best(const struct loaded_run *run, struct run_status *status, struct error *err)
{
    const struct run_record *record = &run->engine.run;
    AUTO(task_record_free) struct task_record task = { 0 };
    status->best.value = NAN;
    struct best_result best = engine_best(&run->engine);
    if (!best.task)
        return 0;
    if (store_get(run->store, QUERY_TASK, best.task, &task, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;

    json_t *params = api_records_parse_json(&status->memory, task.params);
    AUTO_FREE char *command = chain_has_lost_start(&run->engine, &task)
                                  ? NULL
                                  : rerun_line_new("drover", record->name, task.id);
    status->best = (struct best_task){
        .present = true,
        .task = task.id,
        .value = best.value,
        .inputs = api_records_first_item(&status->memory, &task),
        .command = field_storage_text(&status->memory, command),
        .has_output = task.output != 0,
    };
    status->best.inputs.params = params;
    return 0;
}

struct failures {
    const struct engine *engine;
    struct run_status *status;
};

static bool add_failure(void *context, void *record)
{
    const struct failures *failures = context;
    const struct task_record *task = record;
    struct run_status *status = failures->status;
    struct field_storage *memory = &status->memory;
    if (task_is_finish(task))
        return true;
    json_t *likely_metric =
        field_storage_keep(memory, rescore_suggest_name(failures->engine, task));
    status->failures.items[status->failures.len++] = (struct failed_task){
        .task = task->id,
        .attempts = task->attempts,
        .reason = field_storage_text(memory, task->reason),
        .likely_metric = json_string_value(likely_metric),
        .unscored = task->unscored,
        .inputs = api_records_first_item(memory, task),
    };
    return status->failures.len < MAX_FAILURES;
}

static struct item_counts count_items(const struct engine *engine)
{
    const struct run_record *record = &engine->run;
    if (engine->rules.spec->kind != SPEC_QUEUE)
        return (struct item_counts){ .total = NULL_INT };
    int64_t total;
    bool known = !item_batching_is_open(engine) &&
                 !__builtin_mul_overflow(record->batch.items_known + record->batch.added_items,
                                         item_batching_count_grid_points(engine), &total);
    return (struct item_counts){
        .present = true,
        .total = known ? total - record->batch.items_returned : NULL_INT,
        .done = record->batch.items_done,
        .failed = record->batch.items_failed,
        .cancelled = record->batch.items_cancelled,
    };
}

static struct metric_status describe_metric(const struct engine *engine,
                                            struct field_storage *memory)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    if (!metric->name)
        return (struct metric_status){ 0 };
    struct metric_status described = {
        .present = true,
        .name = metric->name,
        .goal = metric->maximize ? "maximize" : "minimize",
        .step = metric->step,
        .candidates = api_records_parse_json(memory, engine->run.batch.lines.ambiguous_lines),
    };
    if (described.candidates)
        return described;
    AUTO(line_choice_free) struct line_choice choice = run_line_choice_get(engine, FOR_SCORE);
    json_t *source = field_storage_keep(memory, run_line_choice_describe(&choice));
    json_fields_decode(&metric_source_fields, source, NULL, &described.source);
    return described;
}

static struct storage_status describe_storage(const struct loaded_run *run,
                                              struct field_storage *memory)
{
    AUTO_FREE char *path = artifact_store_path_on_volume(run);
    if (!path)
        return (struct storage_status){ 0 };
    return (struct storage_status){ true, run->revision->spec->storage.volume->name,
                                    field_storage_text(memory, path) };
}

static json_t *describe_location(const struct loaded_run *run)
{
    bool driving = run->backend != NULL;
    if (run->host->pod)
        return json_pack("{ss?}", "pod", driving ? run->host->pod : NULL);
    return json_pack("{so?}", "pid", driving ? json_integer(getpid()) : NULL);
}

/* A service outlives its coordinator, though not its machine. */
static bool serves_without_coordinator(const struct loaded_run *run)
{
    const struct spec *spec = run->engine.rules.spec;
    return workload_of(spec->kind)->serves_traffic && loaded_run_is_orphaned(run) &&
           supervisor_finds_balancer(run->dir, spec->serve.port);
}

static const char *explain_orphan(const struct loaded_run *run)
{
    if (fs_is_full(run->dir))
        return "the disk is full";
    return workload_of(run->engine.rules.spec->kind)->serves_traffic
               ? "its coordinator died"
               : "its coordinator died; running tasks outlive one by up to 30 minutes";
}

static const char *describe_reason(const struct loaded_run *run, struct field_storage *memory)
{
    const struct engine *engine = &run->engine;
    const char *reason = engine->run.reason;
    if (loaded_run_is_orphaned(run) && !reason)
        return explain_orphan(run);
    if (engine->run.state == RUN_SUCCEEDED && engine_reached_target(engine))
        return "the target was reached";
    bool has_ended = engine->run.state == RUN_SUCCEEDED || engine->run.state == RUN_FAILED;
    AUTO_FREE char *budget = has_ended ? trials_explain_budget(engine) : NULL;
    if (!budget)
        return reason;
    AUTO_FREE char *both =
        xasprintf("%s%s%s", reason ? reason : "", reason ? ", and " : "", budget);
    return field_storage_text(memory, both);
}

/* The replicas are as the last coordinator left them. */
static void describe_orphaned_service(struct run_status *status)
{
    bool needs_waking = status->service.sleep == SLEEP_STATUS_ASLEEP ||
                        status->service.sleep == SLEEP_STATUS_WAKING;
    AUTO_FREE char *problem =
        xasprintf("its coordinator died, so nothing %s; `drover resume %s` starts another",
                  needs_waking ? "wakes it" : "scales or replaces its replicas", status->name);
    status->state = RUN_RUNNING;
    status->reason = NULL;
    status->service.address = "127.0.0.1";
    status->service.replicas = status->service.ready;
    status->service.problem = field_storage_text(&status->memory, problem);
}

int status_describe(struct loaded_run *run, int64_t now_ms, struct run_status *status,
                    struct error *err)
{
    const struct engine *engine = &run->engine;
    const struct run_record *record = &engine->run;
    const struct spec *spec = run->revision->spec;
    struct field_storage *memory = &status->memory;
    bool driving = run->backend != NULL;
    AUTO_FREE char *holding = loaded_run_redis_key(run);
    AUTO(buf_free) struct buf waiting = { 0 };
    if (driving)
        wait_reason_explain(engine, now_ms, &waiting);

    status->name = record->name;
    status->kind = spec->kind;
    status->state = loaded_run_is_orphaned(run) ? RUN_STOPPED : record->state;
    status->reason = describe_reason(run, memory);
    status->waiting = field_storage_text(memory, waiting.data);
    if (engine->rules.spec->stopping.kind == STOPPING_AUTO)
        status->pausing = record->batch.resume.explanation;
    status->items = count_items(engine);
    status->holding = field_storage_text(memory, holding);
    status->kept_items = record->batch.items_kept;
    status->has_prepare = spec->has_prepare;
    status->parallel = driving ? engine_parallel(engine) : NULL_INT;
    status->created = api_records_time(memory, record->created_ms);
    status->elapsed_seconds = seconds(record->elapsed_ms);
    status->remaining_seconds = estimate_seconds_left(run, now_ms);
    status->revision = record->revision;
    status->provenance = field_storage_keep(memory, revision_describe(run->revision));
    status->seed = record->seed;
    status->profile = spec->profile;
    status->folder = run->revision->submission.folder;
    status->storage = describe_storage(run, memory);
    status->metric = describe_metric(engine, memory);
    status->prometheus_port = run->prometheus_port;
    status->coordinator.location = field_storage_keep(memory, describe_location(run));
    count_tasks(engine, status);
    describe_running(engine, now_ms, status);
    describe_disruptions(engine, status);
    describe_steering(engine, status);
    if (driving)
        quota_status_describe(engine, status);
    LIST_RESERVE(memory, status->failures, MAX_FAILURES);
    if (api_steer_explain_stop(run, status, err) < 0 ||
        worker_status_describe(run, now_ms, status, err) < 0 ||
        describe_best(run, status, err) < 0 || leaderboard_status_describe(run, status, err) < 0 ||
        finish_status_describe(run, status, err) < 0 ||
        store_query(run->store, QUERY_FAILED, (struct query_args){ 0 }, add_failure,
                    &(struct failures){ engine, status }, err) < 0)
        return -1;
    repeats_status_describe(engine, status);
    auto_saving_describe(run, status);
    preload_saving_describe(run, status);
    if (serves_without_coordinator(run))
        describe_orphaned_service(status);
    return 0;
}
