#include "coordinator/api/api_charts.h"

#include <math.h>
#include <string.h>

#include "coordinator/api/requested_metric.h"
#include "engine/metrics/run_line_choice.h"

#define PAGE_EVENTS 1000
#define PAGE_CURVES 200
#define PAGE_POINTS 2000
#define MAX_POINTS 20000

struct event_page {
    json_t *events;
    size_t text_bytes;
};

static bool add_event(void *context, void *record)
{
    struct event_page *page = context;
    const struct event_record *event = record;
    if (event->task == FINISH_TASK)
        return true;
    json_t *entry = json_pack("{sI sI so}", "id", (json_int_t)event->id, "at_ms",
                              (json_int_t)event->at_ms, "text", json_text(event->text));
    if (event->task != NO_TASK)
        json_object_update_new(entry, json_pack("{sI sI sI sI ss}", "task", (json_int_t)event->task,
                                                "attempt", (json_int_t)event->attempt, "worker",
                                                (json_int_t)event->worker, "started_ms",
                                                (json_int_t)event->started_ms, "state",
                                                task_state_name(event->state)));
    else if (event->scaled_from || event->scaled_to)
        json_object_update_new(entry, json_pack("{sI sI}", "from", (json_int_t)event->scaled_from,
                                                "to", (json_int_t)event->scaled_to));
    json_array_append_new(page->events, entry);
    page->text_bytes += event->text ? strlen(event->text) : 0;
    return json_array_size(page->events) < PAGE_EVENTS && page->text_bytes < CALL_PAGE_BYTES;
}

int api_charts_events(struct loaded_run *run, struct api_call *call, struct error *err)
{
    struct event_page page = { json_array(), 0 };
    struct query_args after = { { json_get_int(call->request, "after") } };
    json_object_update_new(call->answer, json_pack("{sI so}", "now_ms", (json_int_t)call->now_ms,
                                                   "events", page.events));
    return store_query(run->store, QUERY_EVENTS_AFTER, after, add_event, &page, err);
}

static void add_detail(const struct series *series, size_t index, json_t *curve)
{
    json_t *times = json_object_get(curve, "times_ms");
    double value = series->curve.points[index].value;
    AUTO_FREE char *key = isfinite(value) ? NULL : xasprintf("%zu", json_array_size(times));
    if (key)
        json_object_set_new(json_object_get(curve, "texts"), key,
                            json_string(isnan(value) ? "nan"
                                        : value > 0  ? "inf"
                                                     : "-inf"));
    json_array_append_new(times, json_integer(series->reports[index].at_ms));
}

/* The points that thinning keeps are mostly extremes, so smoothing those would mislead. */
static json_t *list_means(const struct curve *curve, const bool *is_kept)
{
    json_t *means = json_array();
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < curve->len; i++) {
        if (isfinite(curve->points[i].value)) {
            sum += curve->points[i].value;
            count++;
        }
        if (is_kept[i]) {
            json_array_append_new(means, json_finite(count > 0 ? sum / count : NAN));
            sum = count = 0;
        }
    }
    return means;
}

static void add_alignment(const struct series *series, const bool *is_kept, json_t *curve)
{
    json_t *rows = json_array();
    AUTO_JSON json_t *steps = json_array();
    for (size_t i = 0; i < series->curve.len; i++) {
        if (!is_kept[i])
            continue;
        json_array_append_new(rows, json_integer(series->reports[i].row));
        json_array_append_new(steps, json_whole_or_finite(series_step(series, i, UNIT_STEP)));
    }
    json_object_set_new(curve, "rows", rows);
    if (series_unit(series) != UNIT_STEP && series_rises(series, UNIT_STEP))
        json_object_set(curve, "script_steps", steps);
}

static json_t *describe_curve(int64_t task, const struct series *series, const json_t *request)
{
    size_t max_points = (size_t)MIN(MAX(json_get_int(request, "points"), 1), MAX_POINTS);
    AUTO_FREE bool *is_kept = curve_downsample(&series->curve, max_points);
    enum step_unit unit = series_unit(series);
    bool has_detail = json_get_bool(request, "detail");
    json_t *steps = json_array();
    json_t *values = json_array();
    json_t *curve =
        json_pack("{sI so so}", "task", (json_int_t)task, "steps", steps, "values", values);
    if (has_detail)
        json_object_update_new(curve, json_pack("{s[] s{} sI}", "times_ms", "texts", "reports",
                                                (json_int_t)series->curve.len));
    for (size_t i = 0; i < series->curve.len; i++) {
        if (!is_kept[i])
            continue;
        json_array_append_new(steps, json_finite(series_step(series, i, unit)));
        json_array_append_new(values, json_finite(series->curve.points[i].value));
        if (has_detail)
            add_detail(series, i, curve);
    }
    if (json_get_bool(request, "align"))
        add_alignment(series, is_kept, curve);
    if (has_detail && json_array_size(steps) < series->curve.len)
        json_object_set_new(curve, "means", list_means(&series->curve, is_kept));
    return curve;
}

/* A task that has not been created yet has an empty series. */
static int find_series(struct requested_metric *requested, int64_t id, struct series *out,
                       struct error *err)
{
    AUTO(task_record_free) struct task_record row = { 0 };
    struct task *task;
    if (store_get(requested->run->store, QUERY_TASK, id, &row, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    if (requested_metric_load_task(requested, &row, &task, err) < 0)
        return -1;
    scoring_find_series(&requested->scoring, task, out);
    return 0;
}

/* The task that the lines were chosen from shows what the steps count. */
static int describe_metric(struct requested_metric *requested, json_t *answer, struct error *err)
{
    const struct engine *engine = &requested->run->engine;
    AUTO(series_free) struct series series = { 0 };
    if (find_series(requested, requested->task ? requested->task : engine_best(engine).task,
                    &series, err) < 0)
        return -1;
    const char *named = engine->rules.spec->metric.step;
    const char *const units[] = {
        [UNIT_REPORT] = named && series.curve.len == 0 ? named : "report",
        [UNIT_NAMED] = named,
        [UNIT_EPOCH] = "epoch",
        [UNIT_STEP] = "step",
    };
    json_object_update_new(answer, json_pack("{so so so}", "metric",
                                             json_text(requested->scoring.query.name), "step",
                                             json_text(units[series_unit(&series)]), "source",
                                             run_line_choice_describe(&requested->scoring.choice)));
    return 0;
}

int api_charts_curves(struct loaded_run *run, struct api_call *call, struct error *err)
{
    const json_t *ids = json_object_get(call->request, "tasks");
    AUTO(requested_metric_free) struct requested_metric requested = { 0 };
    json_t *curves = json_array();
    json_object_set_new(call->answer, "curves", curves);
    if (requested_metric_open(&requested, run, call->request, err) < 0) {
        if (requested.lines.len == 0 || !json_get_bool(call->request, "offer_lines"))
            return -1;
        json_object_set_new(call->answer, "lines", json_texts(&requested.lines));
        return 0;
    }
    if (describe_metric(&requested, call->answer, err) < 0)
        return -1;
    size_t point_count = 0;
    for (size_t i = 0; i < MIN(json_array_size(ids), PAGE_CURVES) && point_count < PAGE_POINTS;
         i++) {
        AUTO(series_free) struct series series = { 0 };
        int64_t id = json_integer_value(json_array_get(ids, i));
        if (find_series(&requested, id, &series, err) < 0)
            return -1;
        json_t *curve = describe_curve(id, &series, call->request);
        point_count += json_array_size(json_object_get(curve, "steps"));
        json_array_append_new(curves, curve);
    }
    return 0;
}
