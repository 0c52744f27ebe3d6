#include "coordinator/api/status.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "balancer/supervisor.h"
#include "base/fs.h"
#include "coordinator/api/api_json.h"
#include "coordinator/api/prometheus_server.h"
#include "coordinator/api/worker_status.h"
#include "coordinator/artifacts/artifact_root.h"
#include "coordinator/feeds/redis_feed.h"
#include "coordinator/lifecycle.h"
#include "engine/batch/batching.h"
#include "engine/metrics/metric_choice.h"
#include "engine/metrics/reports.h"
#include "engine/metrics/rescore.h"
#include "engine/wait_reason.h"
#include "spec/launch/launch.h"

#define MAX_FAILURES 5

/* A larger batch would make a command too long to copy. */
#define MAX_REPEATED_ITEMS 20

/* Parameters can be large, so a status stops listing them at this size. */
#define MAX_PARAMS_BYTES (2 * MIB)

static json_t *seconds(int64_t duration_ms)
{
    return json_real((double)MAX(duration_ms, 0) / SECOND_MS);
}

/* -1 for a run with no set end. */
static int64_t count_total(const struct engine *engine)
{
    int64_t unmade = batching_is_open(engine) || engine->rules.spec->kind == SPEC_SERVICE
                         ? TASK_SOURCE_ENDLESS
                         : engine_count_uncreated(engine);
    return unmade > TASK_SOURCE_ENDLESS - engine->run.last_task - 1
               ? -1
               : engine->run.last_task + unmade;
}

/* Tasks that have not been made yet count as pending. */
static json_t *describe_counts(const struct engine *engine)
{
    json_t *counts = json_object();
    int64_t total = count_total(engine);
    for (enum task_state state = 0; state < TASK_STATE_COUNT; state++) {
        int64_t unmade = state == TASK_PENDING && total >= 0 ? total - engine->run.last_task : 0;
        json_object_set_new(counts, task_state_name(state),
                            json_integer(engine->run.counts[state] + unmade));
    }
    return counts;
}

static json_t *estimate_time_left(const struct coordinator *coordinator, int64_t now_ms)
{
    const struct engine *engine = &coordinator->engine;
    const struct run_record *run = &engine->run;
    int64_t done = run->last_task - run->counts[TASK_PENDING] - run->counts[TASK_RUNNING];
    int64_t left = count_total(engine) - done;
    if (!coordinator->backend || engine_is_halting(engine) || done == 0 || left <= 0)
        return json_null();
    double each_ms = (double)run->attempts_ms / (double)done;
    double work_ms = each_ms * (double)left;
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->row.state == TASK_RUNNING)
            work_ms -= fmin((double)(now_ms - engine->tasks[i]->row.started_ms), each_ms);
    return json_real(round(fmax(work_ms, 0) / (double)MIN(engine_parallel(engine), left)) /
                     SECOND_MS);
}

static json_t *describe_running(const struct engine *engine, int64_t now_ms)
{
    json_t *list = json_array();
    size_t params_bytes = 0;
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        const struct task_record *row = &task->row;
        if (row->state != TASK_RUNNING)
            continue;
        params_bytes += strlen(row->params);
        json_array_append_new(
            list,
            json_pack("{sI sI sI so? so so so so?}", "task", (json_int_t)row->id, "attempt",
                      (json_int_t)row->attempts, "worker", (json_int_t)row->worker, "params",
                      params_bytes < MAX_PARAMS_BYTES ? json_loads(row->params, 0, NULL) : NULL,
                      "latest", json_finite(reports_latest(engine, task)), "step",
                      json_finite(reports_step(engine, task)), "elapsed_seconds",
                      seconds(now_ms - row->started_ms), "checkpoint_age_seconds",
                      row->latest.id ? seconds(now_ms - row->latest.at_ms) : NULL));
        api_json_add_first_item(row, json_array_get(list, json_array_size(list) - 1));
    }
    return list;
}

static json_t *describe_disruptions(const struct engine *engine)
{
    json_t *list = json_array();
    for (size_t i = 0; i < engine->disruption_count; i++)
        json_array_append_new(list, json_pack("{so so}", "at",
                                              api_json_time(engine->disruptions[i].at_ms), "text",
                                              json_text(engine->disruptions[i].text)));
    return list;
}

static int describe_best(const struct coordinator *coordinator, json_t *status, struct error *err)
{
    const struct run_record *run = &coordinator->engine.run;
    AUTO(task_record_free) struct task_record task = { 0 };
    json_object_set_new(status, "best", json_null());
    if (!run->batch.best_task)
        return 0;
    if (store_get(coordinator->store, QUERY_TASK, run->batch.best_task, &task, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;

    /* It is repeated with the file that its successful attempt had. */
    AUTO(revision_free) struct revision *earlier = NULL;
    if (task.attempt_revision && task.attempt_revision != run->revision &&
        revision_load(coordinator->store, task.attempt_revision, &earlier, err) < 0)
        return -1;
    const struct spec *spec = (earlier ? earlier : coordinator->revision)->spec;
    json_t *params = json_loads(task.params, 0, NULL);
    AUTO(buf_free) struct buf command = { 0 };
    AUTO(strlist_free) struct strlist items = { 0 };
    if (task.items && task.item_count <= MAX_REPEATED_ITEMS)
        json_read_texts(task.items, &items);
    AUTO(strlist_free) struct strlist omitted_flags = { 0 };
    if (task.omitted_flags)
        json_read_texts(task.omitted_flags, &omitted_flags);
    struct error unfit;
    bool repeatable =
        launch_add_reproduction(spec, run->name, task.id, params, items.len ? &items : NULL,
                                &omitted_flags, &command, &unfit) == 0;
    json_object_set_new(status, "best",
                        json_pack("{sI so so so sb}", "task", (json_int_t)task.id, "value",
                                  json_finite(run->batch.best_value), "params", params, "command",
                                  json_text(repeatable ? command.data : NULL), "has_output",
                                  task.output != 0));
    api_json_add_first_item(&task, json_object_get(status, "best"));
    return 0;
}

struct failures {
    const struct engine *engine;
    json_t *list;
};

static bool add_failure(void *context, void *record)
{
    const struct failures *failures = context;
    const struct task_record *task = record;
    json_t *entry = json_pack("{sI sI so so}", "task", (json_int_t)task->id, "attempts",
                              (json_int_t)task->attempts, "reason", json_text(task->reason),
                              "likely_metric", rescore_suggest_name(failures->engine, task));
    api_json_add_first_item(task, entry);
    json_array_append_new(failures->list, entry);
    return json_array_size(failures->list) < MAX_FAILURES;
}

static json_t *describe_items(const struct engine *engine)
{
    const struct run_record *run = &engine->run;
    if (engine->rules.spec->kind != SPEC_QUEUE)
        return json_null();
    int64_t total;
    bool known =
        !batching_is_open(engine) &&
        !__builtin_mul_overflow(run->batch.items_known, batching_count_grid_points(engine), &total);
    return json_pack(
        "{so? sI sI}", "total", known ? json_integer(total - run->batch.items_returned) : NULL,
        "done", (json_int_t)run->batch.items_done, "failed", (json_int_t)run->batch.items_failed);
}

static json_t *describe_metric(const struct engine *engine)
{
    const struct spec_metric *metric = &engine->rules.spec->metric;
    const char *rivals = engine->run.batch.lines.ambiguous_lines;
    if (!metric->name)
        return json_null();
    AUTO(line_choice_free) struct line_choice choice = metric_choice_get(engine, FOR_SCORE);
    return json_pack("{ss ss ss? so so?}", "name", metric->name, "goal",
                     metric->maximize ? "maximize" : "minimize", "step", metric->step, "source",
                     rivals ? json_null() : metric_choice_describe(&choice), "candidates",
                     rivals ? json_loads(rivals, 0, NULL) : NULL);
}

static json_t *describe_self(const struct coordinator *coordinator)
{
    bool driving = coordinator->backend != NULL;
    if (coordinator->host->pod)
        return json_pack("{ss?}", "pod", driving ? coordinator->host->pod : NULL);
    return json_pack("{so?}", "pid", driving ? json_integer(getpid()) : NULL);
}

/* A service outlives its coordinator, though not its machine. */
static bool serves_unattended(const struct coordinator *coordinator)
{
    const struct spec *spec = coordinator->engine.rules.spec;
    return spec->kind == SPEC_SERVICE && lifecycle_is_orphaned(coordinator) &&
           supervisor_finds_balancer(coordinator->run_dir, spec->serve.port);
}

static json_t *describe_orphan(const struct coordinator *coordinator)
{
    if (fs_is_full(coordinator->run_dir))
        return json_string("the disk is full");
    return json_string(coordinator->engine.rules.spec->kind == SPEC_SERVICE
                           ? "its coordinator died"
                           : "its coordinator died; running tasks outlive one by up to 30 minutes");
}

static json_t *describe_reason(const struct coordinator *coordinator)
{
    const struct engine *engine = &coordinator->engine;
    const char *reason = engine->run.reason;
    if (lifecycle_is_orphaned(coordinator) && !reason)
        return describe_orphan(coordinator);
    if (engine->run.state == RUN_SUCCEEDED && engine_reached_target(engine))
        return json_string("the target was reached");
    bool has_ended = engine->run.state == RUN_SUCCEEDED || engine->run.state == RUN_FAILED;
    const char *spent = has_ended ? engine_exhausted_budget(engine) : NULL;
    if (!spent)
        return json_text(reason);
    AUTO_FREE char *both =
        xasprintf("%s%sbudget.%s was used up", reason ? reason : "", reason ? ", and " : "", spent);
    return json_text(both);
}

/* Its replicas are as the last coordinator left them. */
static void describe_unattended(const struct coordinator *coordinator, json_t *status)
{
    json_t *service = json_object_get(status, "service");
    json_object_set_new(status, "state", json_string(run_state_name(RUN_RUNNING)));
    json_object_set_new(service, "address", json_string("127.0.0.1"));
    json_object_set(service, "replicas", json_object_get(service, "ready"));
    json_object_set_new(service, "trouble",
                        json_sprintf("its coordinator died, so nothing scales or replaces its "
                                     "replicas; `drover resume %s` starts another",
                                     coordinator->engine.run.name));
    json_object_set_new(status, "reason", json_null());
}

int status_describe(struct coordinator *coordinator, json_t **out, struct error *err)
{
    const struct engine *engine = &coordinator->engine;
    const struct run_record *run = &engine->run;
    const struct spec *spec = coordinator->revision->spec;
    int64_t now_ms = coordinator_now_ms(coordinator);
    int64_t total = count_total(engine);
    bool driving = coordinator->backend != NULL;
    AUTO_FREE char *holding = redis_feed_holding(coordinator);
    AUTO(buf_free) struct buf waiting = { 0 };
    if (driving)
        wait_reason_explain(engine, now_ms, &waiting);

    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        { "name", json_text(run->name) },
        { "kind", json_string(spec_kind_name(spec->kind)) },
        { "state", json_string(run_state_name(lifecycle_is_orphaned(coordinator) ? RUN_STOPPED
                                                                                 : run->state)) },
        { "reason", describe_reason(coordinator) },
        { "waiting", json_text(waiting.data) },
        { "tasks", describe_counts(engine) },
        { "total", total < 0 ? json_null() : json_integer(total) },
        { "items", describe_items(engine) },
        { "holding", json_text(holding) },
        { "kept_items", json_integer(run->batch.items_kept) },
        { "has_prepare", json_boolean(spec->has_prepare) },
        { "parallel", driving ? json_integer(engine_parallel(engine)) : json_null() },
        { "created", api_json_time(run->created_ms) },
        { "elapsed_seconds", seconds(run->elapsed_ms) },
        { "remaining_seconds", estimate_time_left(coordinator, now_ms) },
        { "revision", json_integer(run->revision) },
        { "provenance", revision_describe(coordinator->revision) },
        { "seed", json_integer(run->seed) },
        { "profile", json_text(spec->profile) },
        { "folder", json_text(coordinator->revision->submission.folder) },
        { "storage", artifact_root_describe(coordinator) },
        { "metric", describe_metric(engine) },
        { "running", describe_running(engine, now_ms) },
        { "failures", json_array() },
        { "setbacks", describe_disruptions(engine) },
        { "prometheus_port", prometheus_server_describe(coordinator) },
        { "coordinator", describe_self(coordinator) },
    };
    AUTO_JSON json_t *status = json_object();
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        json_object_set_new(status, fields[i].key, fields[i].value);
    if (worker_status_describe(coordinator, status, err) < 0 ||
        describe_best(coordinator, status, err) < 0 ||
        store_query(coordinator->store, QUERY_FAILED, (struct query_args){ 0 }, add_failure,
                    &(struct failures){ engine, json_object_get(status, "failures") }, err) < 0)
        return -1;
    if (serves_unattended(coordinator))
        describe_unattended(coordinator, status);
    *out = STEAL(status);
    return 0;
}
