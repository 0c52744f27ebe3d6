#include "coordinator/history.h"

#include <string.h>

#define PAGE_EVENTS 1000
#define PAGE_CURVES 200
#define PAGE_POINTS 2000

struct page {
    json_t *events;
    size_t text_bytes;
};

static bool add_event(void *context, void *record)
{
    struct page *page = context;
    const struct event_record *event = record;
    json_t *entry = json_pack("{sI sI so}", "id", (json_int_t)event->id, "at_ms",
                              (json_int_t)event->at_ms, "text", json_text(event->text));
    if (event->task != NO_TASK)
        json_object_update_new(entry, json_pack("{sI sI sI sI ss}", "task", (json_int_t)event->task,
                                                "attempt", (json_int_t)event->attempt, "worker",
                                                (json_int_t)event->worker, "started_ms",
                                                (json_int_t)event->started_ms, "state",
                                                task_state_name(event->state)));
    else if (event->scaled_to)
        json_object_update_new(entry, json_pack("{sI sI}", "from", (json_int_t)event->scaled_from,
                                                "to", (json_int_t)event->scaled_to));
    json_array_append_new(page->events, entry);
    page->text_bytes += event->text ? strlen(event->text) : 0;
    return json_array_size(page->events) < PAGE_EVENTS && page->text_bytes < CALL_PAGE_BYTES;
}

int history_events(struct coordinator *coordinator, struct exchange *exchange, struct error *err)
{
    struct page page = { json_array(), 0 };
    struct query_args after = { { json_get_int(exchange->request, "after") } };
    json_object_update_new(exchange->answer, json_pack("{sI so}", "now_ms",
                                                       (json_int_t)coordinator_now_ms(coordinator),
                                                       "events", page.events));
    return store_query(coordinator->store, QUERY_EVENTS_AFTER, after, add_event, &page, err);
}

static json_t *describe_curve(const struct task_record *task, size_t points, bool maximize)
{
    struct curve curve = curve_decode(&task->curve);
    double best = curve_best(&curve, maximize);
    size_t stride = (curve.len + points - 1) / points;
    json_t *steps = json_array();
    json_t *values = json_array();
    bool has_best = false;
    for (size_t i = 0; i < curve.len; i++) {
        bool is_best = !has_best && curve.points[i].value == best;
        has_best |= is_best;
        if (i % stride != 0 && i + 1 < curve.len && !is_best)
            continue;
        json_array_append_new(steps, json_finite(curve.points[i].step));
        json_array_append_new(values, json_finite(curve.points[i].value));
    }
    curve_free(&curve);
    return json_pack("{sI so so}", "task", (json_int_t)task->id, "steps", steps, "values", values);
}

int history_curves(struct coordinator *coordinator, struct exchange *exchange, struct error *err)
{
    const json_t *ids = json_object_get(exchange->request, "tasks");
    size_t points =
        (size_t)MIN(MAX(json_get_int(exchange->request, "points"), 1), CURVE_MAX_POINTS);
    json_t *curves = json_array();
    json_object_set_new(exchange->answer, "curves", curves);
    size_t given = 0;
    for (size_t i = 0; i < MIN(json_array_size(ids), PAGE_CURVES) && given < PAGE_POINTS; i++) {
        AUTO(task_record_free) struct task_record task = { 0 };
        int64_t id = json_integer_value(json_array_get(ids, i));
        if (store_get(coordinator->store, QUERY_TASK, id, &task, err) < 0 &&
            err->kind != ERR_NOT_FOUND)
            return -1;
        task.id = id; /* One that has not been made yet has an empty curve. */
        json_t *curve = describe_curve(&task, points, coordinator->revision->spec->metric.maximize);
        given += json_array_size(json_object_get(curve, "steps"));
        json_array_append_new(curves, curve);
    }
    return 0;
}
