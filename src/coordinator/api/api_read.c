#include "coordinator/api/api_read.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "coordinator/api/leaderboard_status.h"
#include "coordinator/api/requested_metric.h"
#include "coordinator/api/shared_reply_fields.h"
#include "coordinator/api/status.h"
#include "coordinator/api/trial_rows.h"
#include "coordinator/api_types/status_reply.h"
#include "engine/batch/chain.h"
#include "engine/metrics/measures.h"
#include "spec/sweep/standing.h"
#include "spec/workload_traits.h"
#include "wire/log_chunk.h"

/* The size of an entry apart from its texts. */
#define ENTRY_BYTES 200

struct page {
    struct loaded_run *run;
    json_t *entries;
    size_t bytes;
    size_t limit; /* of entries; 0 for none */
};

static size_t length_of(const char *text)
{
    return text ? strlen(text) : 0;
}

static bool add_to_page(struct page *page, json_t *entry, const struct task_record *task)
{
    json_array_append_new(page->entries, entry);
    page->bytes += ENTRY_BYTES + length_of(task->params) + length_of(task->metrics) +
                   length_of(task->measures) + length_of(task->assessment.at_best) +
                   length_of(task->reason) + length_of(task->items);
    return page->bytes < CALL_PAGE_BYTES && json_array_size(page->entries) != page->limit;
}

static char *describe_scaling(const struct loaded_run *run, const struct event_record *event)
{
    return xasprintf("scaling from %" PRId64 " to %" PRId64 " %s%s: %s", event->scaled_from,
                     event->scaled_to, workload_of(run->revision->spec->kind)->worker_noun,
                     text_plural(event->scaled_to), event->text);
}

static bool add_event(void *context, void *record)
{
    struct page *page = context;
    const struct event_record *event = record;
    AUTO(task_record_free) struct task_record task = { 0 };
    struct error no_task;
    AUTO_FREE char *scaled =
        event->scaled_from || event->scaled_to ? describe_scaling(page->run, event) : NULL;
    AUTO(field_storage_free) struct field_storage memory = { 0 };
    struct run_event described = {
        .id = event->id,
        .text = scaled ? scaled : event->text,
        .task = NULL_INT,
        .state = TASK_STATE_COUNT,
        .duration_ms = NULL_INT,
        .value = NAN,
    };
    if (store_get(page->run->store, QUERY_TASK, event->task, &task, &no_task) == 0) {
        bool has_value = event->state == TASK_SUCCEEDED || event->state == TASK_PRUNED;
        described.task = task.id;
        described.attempt = event->attempt;
        described.state = event->state;
        described.duration_ms = event->at_ms - event->started_ms;
        described.inputs = api_records_first_item(&memory, &task);
        described.inputs.params = api_records_parse_json(&memory, task.params);
        described.value = has_value ? task.value : NAN;
        described.measures = has_value ? api_records_parse_json(&memory, task.measures) : NULL;
        AUTO_FREE char *miss =
            has_value ? standing_explain_miss(page->run->revision->spec, described.measures) : NULL;
        described.excluded = field_storage_text(&memory, miss);
    }
    return add_to_page(page, json_fields_encode(&run_event_fields, &described), &task);
}

int api_read_status(struct loaded_run *run, struct api_call *call, struct error *err)
{
    const struct engine *engine = &run->engine;
    AUTO(run_status_free) struct run_status status = { 0 };
    if (status_describe(run, call->now_ms, &status, err) < 0)
        return -1;
    struct status_reply reply = {
        .status = status,
        .version = run->version,
        .last_event = engine->last_event - (int64_t)engine->event_count,
        .orphaned = loaded_run_is_orphaned(run),
    };
    json_object_update_new(call->answer, json_fields_encode(&status_reply_fields, &reply));
    if (!json_object_get(call->request, "after_event"))
        return 0;
    struct page page = { .run = run, .entries = json_array() };
    struct query_args after = { { json_get_int(call->request, "after_event") } };
    json_object_set_new(call->answer, "events", page.entries);
    return store_query(run->store, QUERY_EVENTS_AFTER, after, add_event, &page, err);
}

struct task_listing {
    struct page page;
    struct requested_metric requested;
    struct error *err;
    int result;
};

/* A running or paused task has its value so far. A task that failed only for lack of the run's
 * metric still has a value for another metric. */
static double value_of(const struct task_record *task, bool is_runs_own)
{
    switch (task->state) {
    case TASK_RUNNING:
    case TASK_PAUSED:
    case TASK_SUCCEEDED:
    case TASK_PRUNED:
        return task->assessment.score;
    case TASK_FAILED:
        return task->unscored && !is_runs_own && isfinite(task->assessment.last_value)
                   ? task->assessment.score
                   : NAN;
    case TASK_CANCELLED:
        return task_is_cancelled_by_hand(task) ? task->assessment.score : NAN;
    case TASK_PENDING:
    case TASK_DIVERGED:
        break;
    }
    return NAN;
}

static json_t *describe_task(const struct engine *engine, const struct task_record *task,
                             double value)
{
    const struct assessment *assessment = &task->assessment;
    bool has_checkpoint = !task->latest.working_only && !chain_has_passed(engine, task);
    bool has_no_score =
        isnan(value) && (task->state == TASK_FAILED || task->state == TASK_DIVERGED);
    bool is_batch = engine->rules.spec->items.batch > 1 || task->item_count > 1;
    AUTO(field_storage_free) struct field_storage memory = { 0 };
    json_t *items = api_records_parse_json(&memory, task->items);
    struct task_row row = {
        .task = task->id,
        .state = task->state,
        .attempts = task->attempts,
        .inputs.params = api_records_parse_json(&memory, task->params),
        .inputs.item = task->item_count == 1 ? json_string_value(json_array_get(items, 0)) : NULL,
        .inputs.items = is_batch ? items : NULL,
        .added = task->is_added ? OPTIONAL_TRUE : OPTIONAL_NULL,
        .value = value,
        .metrics = api_records_parse_json(&memory, task->metrics),
        .reason = task->reason,
        .output = task->output,
        .checkpoint = has_checkpoint ? task->latest.id : 0,
        .commit = task->latest.working_only && task->state != TASK_SUCCEEDED ? task->latest.id : 0,
        .revision = task->attempt_revision,
        .reached = has_no_score ? assessment->reached : NAN,
        .best_step = assessment->best_step,
        .last_step = assessment->last_step,
        .last_value = assessment->last_value,
        .at_best = api_records_parse_json(&memory, assessment->at_best),
    };
    trial_rows_annotate(engine, &row);
    leaderboard_status_mark_row(engine, api_records_parse_json(&memory, task->measures), &memory,
                                &row);
    if (task_is_cancelled_by_hand(task) && !isnan(value))
        row.excluded = "it was cancelled";
    return json_fields_encode(&task_row_fields, &row);
}

/* The stored scores are used unless the task is running or another metric is asked for. Store
 * format 1 has no stored scores, but it has the last value of each metric. */
static bool add_task(void *context, void *record)
{
    struct task_listing *listing = context;
    struct requested_metric *requested = &listing->requested;
    struct task_record row = *(const struct task_record *)record;
    bool is_stored = requested->is_runs_own && row.state != TASK_RUNNING;
    bool has_journal = row.has_journal;
    AUTO_FREE char *metrics = NULL;
    AUTO_FREE char *at_best = NULL;
    AUTO_FREE char *measures = NULL;
    if (!is_stored || !has_journal) {
        struct task *task;
        listing->result = requested_metric_load_task(requested, record, &task, listing->err);
        if (listing->result < 0)
            return false;
        row = task->row;
        row.assessment = (struct assessment){ 0 };
        scoring_assess(&requested->scoring, task, &row.assessment, &metrics);
        at_best = row.assessment.at_best;
        row.metrics = has_journal ? metrics : row.metrics;
        if (row.state == TASK_RUNNING)
            row.measures = measures = measures_read(&requested->run->engine, task);
    }
    double value = is_stored ? row.value : value_of(&row, requested->is_runs_own);
    json_t *entry = describe_task(&requested->run->engine, &row, value);
    return add_to_page(&listing->page, entry, &row);
}

/* A trial's row is made from a page of its own tasks, whose size counts towards the listing's. */
static int add_trial(struct task_listing *listing, const struct repeated_trial *trial)
{
    const struct loaded_run *run = listing->page.run;
    struct page trials = listing->page;
    AUTO_JSON json_t *ids = trial_rows_list_tasks(run->revision->spec, trial);
    AUTO_JSON json_t *rows = json_array();
    listing->page.entries = rows;
    for (size_t i = 0; i < json_array_size(ids) && listing->result == 0; i++) {
        AUTO(task_record_free) struct task_record task = { 0 };
        int64_t id = json_integer_value(json_array_get(ids, i));
        listing->result = store_get(run->store, QUERY_TASK, id, &task, listing->err);
        if (listing->result == 0)
            add_task(listing, &task);
    }
    listing->page.entries = trials.entries;
    if (listing->result == 0)
        json_array_append_new(trials.entries, trial_rows_merge(&run->engine, trial, rows));
    return listing->result;
}

static int list_trials(struct task_listing *listing, int64_t after)
{
    const struct page *page = &listing->page;
    const struct repeated_trial *trial;
    while (page->bytes < CALL_PAGE_BYTES &&
           (!page->limit || json_array_size(page->entries) < page->limit) &&
           (trial = trial_table_get(page->run->engine.batch.trials, ++after)))
        if (add_trial(listing, trial) < 0)
            return -1;
    return 0;
}

int api_read_tasks(struct loaded_run *run, struct api_call *call, struct error *err)
{
    const json_t *request = call->request;
    struct task_listing listing = {
        .page = { run, json_array(), 0, (size_t)json_get_int(request, "limit") },
        .err = err,
    };
    struct query_args after = { { json_get_int(request, "after") } };
    json_object_set_new(call->answer, "tasks", listing.page.entries);
    json_object_set(call->answer, "metric", json_object_get(request, "metric"));
    bool by_trial = run->engine.batch.trials && json_get_bool(request, "by_trial");
    bool failed =
        requested_metric_open(&listing.requested, run, request, err) < 0 ||
        (by_trial ? list_trials(&listing, after.values[0])
                  : store_query(run->store, QUERY_TASKS_AFTER, after, add_task, &listing, err)) < 0;
    requested_metric_free(&listing.requested);
    return failed ? -1 : listing.result;
}

static bool add_decision(void *context, void *record)
{
    AUTO(field_storage_free) struct field_storage memory = { 0 };
    struct autoscale_decision decision = api_records_decision(&memory, record);
    return add_to_page(context, json_fields_encode(&autoscale_decision_fields, &decision),
                       &(struct task_record){ 0 });
}

int api_read_decisions(struct loaded_run *run, struct api_call *call, struct error *err)
{
    struct page page = { .run = run, .entries = json_array() };
    struct query_args after = { { json_get_int(call->request, "after") } };
    json_object_set_new(call->answer, "decisions", page.entries);
    return store_query(run->store, QUERY_SCALING_EVENTS_AFTER, after, add_decision, &page, err);
}

static bool add_log_chunk(void *context, void *record)
{
    struct buf *out = context;
    const struct log_record *log = record;
    struct log_chunk chunk = {
        log->attempt, log->position, log->stream, { log->data.data, log->data.len }
    };
    log_chunk_code(&(struct codec){ .out = out }, &chunk);
    return out->len < CALL_PAGE_BYTES;
}

int api_read_log(struct loaded_run *run, struct api_call *call, struct error *err)
{
    const json_t *request = call->request;
    struct query_args from = { { json_get_int(request, "task"), json_get_int(request, "attempt"),
                                 json_get_int(request, "position") } };
    AUTO(task_record_free) struct task_record task = { 0 };
    if (store_get(run->store, QUERY_TASK, from.values[0], &task, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;
    bool finished = task_state_has_ended(task.state);
    json_object_update_new(call->answer, json_pack("{sb sI sI}", "finished", finished, "attempt",
                                                   (json_int_t)task.attempts, "position",
                                                   (json_int_t)task.log_bytes));
    return store_query(run->store, QUERY_LOG_FROM, from, add_log_chunk, &call->answer_attachment,
                       err);
}

int api_read_revision(struct loaded_run *run, struct api_call *call, struct error *err)
{
    int64_t id = json_get_int(call->request, "revision");
    AUTO(revision_free) struct revision *earlier = NULL;
    if (id && id != run->revision->record.id && revision_load(run->store, id, &earlier, err) < 0)
        return -1;
    struct revision *revision = earlier ? earlier : run->revision;
    const struct revision_record *record = &revision->record;
    json_object_update_new(call->answer, json_pack("{sI so so}", "revision", (json_int_t)record->id,
                                                   "created", json_time(record->created_ms),
                                                   "provenance", revision_describe(revision)));
    buf_add(&call->answer_attachment, record->submission.data, record->submission.len);
    return 0;
}

int api_read_ping(struct loaded_run *run, struct api_call *call, struct error *err)
{
    (void)run;
    (void)call;
    (void)err;
    return 0;
}
