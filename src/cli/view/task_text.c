#include "cli/view/task_text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/view/metric_text.h"
#include "spec/launch/launch.h"
#include "wire/message.h"

#define WIDEST_VALUE 100

enum style describe_style(const char *state)
{
    if (text_equal(state, "succeeded"))
        return STYLE_GREEN;
    if (text_equal(state, "failed"))
        return STYLE_RED;
    if (text_equal(state, "running") || text_equal(state, "starting"))
        return STYLE_CYAN;
    return text_equal(state, "stopped") || text_equal(state, "diverged") ? STYLE_YELLOW
                                                                         : STYLE_PLAIN;
}

bool status_is_active(const json_t *status)
{
    const char *state = json_get_text(status, "state");
    return text_equal(state, "starting") || text_equal(state, "running");
}

bool status_is_job(const json_t *status)
{
    return text_equal(json_get_text(status, "kind"), "job");
}

bool status_is_queue(const json_t *status)
{
    return text_equal(json_get_text(status, "kind"), "queue");
}

bool status_is_service(const json_t *status)
{
    return text_equal(json_get_text(status, "kind"), "service");
}

int64_t status_count(const json_t *status, const char *state)
{
    return json_get_int(json_object_get(status, "tasks"), state);
}

static int64_t count_ended_tasks(const json_t *status)
{
    int64_t done = 0;
    const char *state;
    json_t *count;
    json_object_foreach (json_object_get(status, "tasks"), state, count)
        if (!text_equal(state, "pending") && !text_equal(state, "running"))
            done += json_integer_value(count);
    return done;
}

static int64_t total_of(const json_t *counts)
{
    return json_is_integer(json_object_get(counts, "total")) ? json_get_int(counts, "total") : -1;
}

struct progress status_progress(const json_t *status)
{
    if (!status_is_queue(status))
        return (struct progress){ count_ended_tasks(status), status_count(status, "failed"),
                                  total_of(status) };
    const json_t *items = json_object_get(status, "items");
    int64_t failed = json_get_int(items, "failed");
    return (struct progress){ json_get_int(items, "done") + failed, failed, total_of(items) };
}

/* "task 7", "replica 7", "prepare" or "listing". */
static void describe_task(struct buf *out, const json_t *status, int64_t task)
{
    if (task == PREPARE_TASK)
        buf_adds(out, json_get_bool(status, "has_prepare") ? "prepare" : "listing");
    else
        buf_addf(out, "%s %" PRId64, status_is_service(status) ? "replica" : "task", task);
}

void describe_value(struct buf *out, const json_t *value)
{
    double real = json_real_value(value);
    if (json_is_real(value)) {
        buf_addf(out, "%.*g", fabs(real) >= 1e3 ? 8 : fabs(real) >= 0.1 ? 5 : 4, real);
        return;
    }
    AUTO(buf_free) struct buf text = { 0 };
    launch_add_value(&text, value);
    AUTO(buf_free) struct buf printable = { 0 };
    text_add_printable(&printable, text.data, text.len);
    terminal_add_clipped(out, buf_str(&printable), WIDEST_VALUE);
}

static void flatten_into(json_t *flat, const char *prefix, const json_t *params)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)params, key, value) {
        AUTO_FREE char *name = xasprintf("%s%s%s", prefix, *prefix ? "." : "", key);
        if (json_object_size(value) > 0)
            flatten_into(flat, name, value);
        else
            json_object_set(flat, name, value);
    }
}

json_t *params_flatten(const json_t *params)
{
    json_t *flat = json_object();
    flatten_into(flat, "", params);
    return flat;
}

/* A long item loses its start, since paths differ at their ends. */
static void add_item(struct buf *out, const char *item)
{
    AUTO(buf_free) struct buf text = { 0 };
    text_add_printable(&text, item, strlen(item));
    const char *tail = buf_str(&text) + (text.len - MIN(text.len, WIDEST_VALUE));
    while ((*tail & 0xc0) == 0x80)
        tail++;
    buf_addf(out, "%s%s", text.len > WIDEST_VALUE ? "..." : "", tail);
}

void describe_items(struct buf *out, const json_t *task)
{
    const json_t *batch = json_object_get(task, "items");
    int64_t count = MAX((int64_t)json_array_size(batch), json_get_int(task, "item_count"));
    const char *first = json_is_array(batch) ? json_string_value(json_array_get(batch, 0))
                                             : json_get_text(task, "item");
    const char *prepared = first ? strstr(first, "/work/prepared/") : NULL;
    if (first) /* Where drover keeps that folder says nothing to the user. */
        add_item(out, prepared ? prepared + strlen("/work/") : first);
    if (count > 1)
        terminal_add(out, STYLE_DIM, " and %" PRId64 " more", count - 1);
}

void describe_task_and_items(struct buf *out, const json_t *status, const json_t *task)
{
    describe_task(out, status, json_get_int(task, "task"));
    if (!json_get_text(task, "item"))
        return;
    buf_adds(out, " (");
    describe_items(out, task);
    buf_addc(out, ')');
}

static bool has_inputs(const json_t *task)
{
    return json_get_text(task, "item") || json_object_size(json_object_get(task, "params")) > 0;
}

void describe_inputs(struct buf *out, const json_t *task)
{
    size_t start = out->len;
    describe_items(out, task);
    AUTO_JSON json_t *flat = params_flatten(json_object_get(task, "params"));
    const char *separator = out->len > start ? " " : "";
    const char *name;
    json_t *value;
    json_object_foreach (flat, name, value) {
        buf_adds(out, separator);
        terminal_add(out, STYLE_DIM, "%s=", name);
        describe_value(out, value);
        separator = " ";
    }
}

static void add_metric_member(struct buf *out, const json_t *status, const char *key,
                              const json_t *value)
{
    const char *name = json_get_text(json_object_get(status, "metric"), key);
    if (!name || !json_is_number(value))
        return;
    terminal_add(out, STYLE_PLAIN, "%s=", name);
    describe_value(out, value);
}

void describe_score(struct buf *out, const json_t *status, const json_t *value)
{
    add_metric_member(out, status, "name", value);
}

void describe_duration(struct buf *out, double seconds)
{
    if (seconds > 1e9)
        buf_adds(out, "decades");
    else if (!isnan(seconds))
        number_add_duration(out, llround(seconds * SECOND_MS));
}

void describe_progress(struct buf *out, const json_t *status)
{
    struct progress progress = status_progress(status);
    buf_addf(out, "%" PRId64, progress.ended);
    if (progress.total >= 0)
        buf_addf(out, "/%" PRId64, progress.total);
}

void describe_counts(struct buf *out, const json_t *status)
{
    static const char *const states[] = { "succeeded", "pruned",  "diverged", "failed",
                                          "cancelled", "running", "pending" };
    const char *separator = "";
    for (size_t i = 0; i < ARRAY_LEN(states); i++) {
        int64_t count = status_count(status, states[i]);
        if (count == 0)
            continue;
        buf_adds(out, separator);
        terminal_add(out, describe_style(states[i]), "%" PRId64 " %s", count, states[i]);
        separator = ", ";
    }
    buf_adds(out, *separator ? "" : "none");
}

void describe_item_counts(struct buf *out, const json_t *status)
{
    struct progress items = status_progress(status);
    terminal_add(out, items.ended > items.failed ? STYLE_GREEN : STYLE_PLAIN, "%" PRId64 " done",
                 items.ended - items.failed);
    if (items.failed > 0) {
        buf_adds(out, ", ");
        terminal_add(out, STYLE_RED, "%" PRId64 " failed", items.failed);
    }
    if (items.total > items.ended)
        buf_addf(out, ", %" PRId64 " left", items.total - items.ended);
}

void describe_best(struct buf *out, const json_t *status)
{
    const json_t *best = json_object_get(status, "best");
    AUTO(buf_free) struct buf score = { 0 };
    describe_score(&score, status, json_object_get(best, "value"));
    describe_task(out, status, json_get_int(best, "task"));
    terminal_add(out, STYLE_BOLD, "  %s", buf_str(&score));
    if (has_inputs(best))
        buf_adds(out, "  ");
    describe_inputs(out, best);
}

static void add_running_row(struct text_table *table, const json_t *status, const json_t *task)
{
    struct buf cell = { 0 };
    text_table_start_row(table);
    describe_task(&cell, status, json_get_int(task, "task"));
    if (json_get_int(task, "attempt") > 1)
        terminal_add(&cell, STYLE_YELLOW, " (attempt %" PRId64 ")", json_get_int(task, "attempt"));
    text_table_take(table, &cell);
    describe_duration(&cell, fmax(round(json_get_real(task, "elapsed_seconds")), 1));
    text_table_take(table, &cell);
    add_metric_member(&cell, status, "step", json_object_get(task, "step"));
    text_table_take(table, &cell);
    describe_score(&cell, status, json_object_get(task, "latest"));
    text_table_take(table, &cell);
    describe_inputs(&cell, task);
    text_table_take(table, &cell);
    describe_duration(&cell, ceil(json_get_real(task, "checkpoint_age_seconds")));
    if (cell.len > 0)
        text_table_add(table, STYLE_DIM, "checkpoint %s ago", cell.data);
    else
        text_table_take(table, &cell);
    buf_free(&cell);
}

void describe_running(struct text_table *table, const json_t *status, size_t limit)
{
    const json_t *running = json_object_get(status, "running");
    size_t count = json_array_size(running);
    size_t shown = count <= limit ? count : limit - 1;
    for (size_t i = 0; i < shown; i++)
        add_running_row(table, status, json_array_get(running, i));
    if (shown < count) {
        text_table_start_row(table);
        text_table_add(table, STYLE_DIM, "and %zu more", count - shown);
    }
}

void describe_age(struct buf *out, const char *timestamp)
{
    struct tm parts = { 0 };
    if (!strptime(timestamp, "%Y-%m-%dT%H:%M:%S", &parts))
        return;
    describe_duration(out, fmax(difftime(time(NULL), timegm(&parts)), 1));
    buf_adds(out, " ago");
}

void describe_event(struct buf *out, const json_t *status, const json_t *event)
{
    const char *state = json_get_text(event, "state");
    const char *text = json_get_text(event, "text");
    if (!state) {
        terminal_add(out, STYLE_YELLOW, "%s", text ? text : "");
        return;
    }
    describe_task(out, status, json_get_int(event, "task"));
    if (text_equal(state, "pending")) {
        terminal_add(out, STYLE_YELLOW, " attempt %" PRId64 " ended",
                     json_get_int(event, "attempt"));
    } else {
        terminal_add(out, describe_style(state), " %s", state);
        buf_adds(out, text ? " after " : " in ");
        number_add_duration(out, json_get_int(event, "duration_ms"));
    }
    if (text) {
        terminal_add(out, STYLE_PLAIN, ": %s", text);
    } else if (json_is_number(json_object_get(event, "value"))) {
        buf_adds(out, ": ");
        describe_score(out, status, json_object_get(event, "value"));
    }
    if (has_inputs(event)) {
        buf_adds(out, "  (");
        describe_inputs(out, event);
        buf_addc(out, ')');
    }
}

static void add_rescoring(struct buf *out, const char *run, const char *metric)
{
    AUTO_FREE char *setting = xasprintf("metric.name=%s", metric);
    terminal_add(out, STYLE_PLAIN, "`drover resume %s --set ", run);
    text_add_shell_word(out, setting);
    buf_adds(out, "` scores what has trained, without training it again.");
}

void describe_remedy(struct buf *out, const json_t *status)
{
    const char *name = json_get_text(status, "name");
    const char *state = json_get_text(status, "state");
    bool failed = text_equal(state, "failed");
    bool has_failures = json_array_size(json_object_get(status, "failures")) > 0;
    bool work_remains =
        status_count(status, "pending") > 0 || json_is_null(json_object_get(status, "total"));
    const char *metric =
        json_get_text(json_array_get(json_object_get(status, "failures"), 0), "likely_metric");
    int64_t kept = json_get_int(status, "kept_items");
    if (kept > 0) {
        terminal_add(out, STYLE_PLAIN,
                     "The run keeps %" PRId64 " partly done item%s in the Redis hash %s, until it "
                     "goes on or is removed.",
                     kept, text_plural(kept), json_get_text(status, "holding"));
        buf_addc(out, '\n');
    }
    if (metric_source_add_candidates(out, status))
        return;
    if (status_is_service(status) && (failed || text_equal(state, "stopped")))
        terminal_add(out, STYLE_PLAIN, "%s`drover resume %s`%s.",
                     failed ? "Fix it and run its file again, or try again with " : "", name,
                     failed ? "" : " starts it again");
    else if (text_equal(state, "stopped") || (failed && !has_failures && work_remains))
        terminal_add(out, STYLE_PLAIN, "`drover resume %s` goes on from here.", name);
    else if (failed && metric)
        add_rescoring(out, name, metric);
    else if (failed && has_failures)
        terminal_add(out, STYLE_PLAIN,
                     "`drover retry %s` runs what failed again; add --update if you edit the file.",
                     name);
    else
        return;
    buf_addc(out, '\n');
}
