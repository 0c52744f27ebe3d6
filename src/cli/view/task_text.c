#include "cli/view/task_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/view/objectives_text.h"
#include "cli/view/repeats_text.h"
#include "cli/view/state_style.h"
#include "cli/view/time_text.h"
#include "client/results/flat_params.h"
#include "spec/launch/launch.h"
#include "spec/workload_traits.h"

#define MAX_VALUE_WIDTH 100

/* A real that the search has drawn has more digits than this. */
#define TYPED_DIGITS 12

void task_text_add_name(struct buf *out, const struct run_status *status, int64_t task)
{
    if (task == PREPARE_TASK)
        buf_adds(out, status->has_prepare ? "prepare" : "listing");
    else if (task == FINISH_TASK)
        buf_adds(out, "finish");
    else
        buf_addf(out, "%s %" PRId64, workload_of(status->kind)->task_noun, task);
}

/* True if rounding `a` to that many digits would hide how it differs from `b`. */
static bool look_alike(double a, double b, int digits)
{
    if (a == b || !(fabs(a - b) <= fabs(a) / 100))
        return false;
    if (fabs(a - b) < pow(10, floor(log10(fabs(a))) + 1 - digits) / 2)
        return true;
    char texts[2][32];
    snprintf(texts[0], sizeof(texts[0]), "%.*g", digits, a);
    snprintf(texts[1], sizeof(texts[1]), "%.*g", digits, b);
    return text_equal(texts[0], texts[1]);
}

void task_text_add_real_between(struct buf *out, double value, double below, double above)
{
    int digits = fabs(value) >= 1e3 ? 8 : fabs(value) >= 0.1 ? 5 : 4;
    while (look_alike(value, below, digits) || look_alike(value, above, digits) ||
           look_alike(value, copysign(1, value), digits))
        digits++;
    buf_addf(out, "%.*g", digits, value);
}

void task_text_add_real(struct buf *out, double value)
{
    task_text_add_real_between(out, value, NAN, NAN);
}

void task_text_add_value(struct buf *out, const json_t *value)
{
    if (json_is_real(value)) {
        task_text_add_real(out, json_real_value(value));
        return;
    }
    AUTO(buf_free) struct buf text = { 0 };
    launch_add_value(&text, value);
    AUTO(buf_free) struct buf printable = { 0 };
    text_add_printable(&printable, text.data, text.len);
    terminal_add_clipped(out, buf_str(&printable), MAX_VALUE_WIDTH);
}

/* A long item loses its start, since paths differ at their ends. */
static void add_item(struct buf *out, const char *item)
{
    AUTO(buf_free) struct buf text = { 0 };
    text_add_printable(&text, item, strlen(item));
    const char *tail = buf_str(&text) + (text.len - MIN(text.len, MAX_VALUE_WIDTH));
    while ((*tail & 0xc0) == 0x80)
        tail++;
    buf_addf(out, "%s%s", text.len > MAX_VALUE_WIDTH ? "..." : "", tail);
}

void task_text_add_items(struct buf *out, const struct task_inputs *inputs)
{
    int64_t count = MAX((int64_t)json_array_size(inputs->items), inputs->item_count);
    const char *first =
        inputs->items ? json_string_value(json_array_get(inputs->items, 0)) : inputs->item;

    /* The path up to the output folder of `prepare` is drover's own, and tells the user nothing. */
    const char *prepared = first ? strstr(first, "/work/prepared/") : NULL;
    if (first)
        add_item(out, prepared ? prepared + strlen("/work/") : first);
    if (count > 1)
        terminal_add(out, STYLE_DIM, " and %" PRId64 " more", count - 1);
}

void task_text_add_failed(struct buf *out, const struct run_status *status,
                          const struct failed_task *task)
{
    task_text_add_name(out, status, task->task);
    if (!task->inputs.item)
        return;
    buf_adds(out, " (");
    task_text_add_items(out, &task->inputs);
    buf_addc(out, ')');
}

static bool has_inputs(const struct task_inputs *inputs)
{
    return inputs->item || json_object_size(inputs->params) > 0;
}

/* A line has no other values to be told from, so a real that somebody typed keeps all its digits.
 */
static void add_param(struct buf *out, const json_t *value)
{
    char typed[32];
    snprintf(typed, sizeof(typed), "%.*g", TYPED_DIGITS, json_real_value(value));
    if (json_is_real(value) && strtod(typed, NULL) == json_real_value(value))
        buf_adds(out, typed);
    else
        task_text_add_value(out, value);
}

void task_text_add_inputs(struct buf *out, const struct task_inputs *inputs)
{
    size_t start = out->len;
    task_text_add_items(out, inputs);
    AUTO_JSON json_t *params = flat_params_new(inputs->params);
    const char *separator = out->len > start ? " " : "";
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value) {
        buf_adds(out, separator);
        terminal_add(out, STYLE_DIM, "%s=", name);
        add_param(out, value);
        separator = " ";
    }
}

static void add_named_real(struct buf *out, const char *name, double value)
{
    if (!name || isnan(value))
        return;
    terminal_add(out, STYLE_PLAIN, "%s=", name);
    task_text_add_real(out, value);
}

void task_text_add_score(struct buf *out, const struct run_status *status, double value)
{
    add_named_real(out, status->metric.name, value);
}

static void add_result(struct buf *out, const struct run_status *status, double value,
                       json_t *measures)
{
    if (measures)
        objectives_text_add_measures(out, measures);
    else
        task_text_add_score(out, status, value);
}

void task_text_add_trial(struct buf *out, const struct run_status *status, int64_t task,
                         const json_t *repeats)
{
    if (json_array_size(repeats) > 1) {
        buf_adds(out, "tasks ");
        repeats_text_add_tasks(out, repeats);
    } else {
        task_text_add_name(out, status, task);
    }
}

void task_text_add_best(struct buf *out, const struct run_status *status)
{
    const struct best_task *best = &status->best;
    if (!best->present)
        return;
    AUTO(buf_free) struct buf score = { 0 };
    add_result(&score, status, best->value, best->measures);
    task_text_add_trial(out, status, best->task, best->tasks);
    terminal_add(out, STYLE_BOLD, "  %s", buf_str(&score));
    repeats_text_add_spread(out, status);
    if (has_inputs(&best->inputs))
        buf_adds(out, "  ");
    task_text_add_inputs(out, &best->inputs);
}

static void add_running_row(struct text_table *table, const struct run_status *status,
                            const struct running_task *task)
{
    AUTO(buf_free) struct buf cell = { 0 };
    text_table_start_row(table);
    task_text_add_name(&cell, status, task->task);
    if (task->attempt > 1)
        terminal_add(&cell, STYLE_YELLOW, " (attempt %" PRId64 ")", task->attempt);
    if (!isnan(task->stalled_seconds))
        terminal_add(&cell, STYLE_YELLOW, " (stalled)");
    text_table_take(table, &cell);
    time_text_add_elapsed(&cell, task->elapsed_seconds);
    text_table_take(table, &cell);
    add_named_real(&cell, status->metric.step, task->step);
    text_table_take(table, &cell);
    task_text_add_score(&cell, status, task->latest);
    text_table_take(table, &cell);
    task_text_add_inputs(&cell, &task->inputs);
    text_table_take(table, &cell);
    time_text_add_duration(&cell, ceil(task->checkpoint_age_seconds));
    if (cell.len > 0)
        text_table_add(table, STYLE_DIM, "checkpoint %s ago", cell.data);
    else
        text_table_take(table, &cell);
}

void task_text_add_running(struct text_table *table, const struct run_status *status, size_t limit)
{
    size_t count = status->running.len;
    size_t listed = count <= limit ? count : limit - 1;
    for (size_t i = 0; i < listed; i++)
        add_running_row(table, status, &status->running.items[i]);
    if (listed < count) {
        text_table_start_row(table);
        text_table_add(table, STYLE_DIM, "and %zu more", count - listed);
    }
}

void task_text_add_event(struct buf *out, const struct run_status *status,
                         const struct run_event *event)
{
    if (!event->state_name) {
        terminal_add(out, STYLE_YELLOW, "%s", event->text ? event->text : "");
        return;
    }
    task_text_add_name(out, status, event->task);
    if (event->state == TASK_PENDING) {
        terminal_add(out, STYLE_YELLOW, " attempt %" PRId64 " ended", event->attempt);
    } else {
        terminal_add(out, state_style_of_task(event->state), " %s", event->state_name);
        buf_adds(out, event->text ? " after " : " in ");
        number_add_duration(out, event->duration_ms);
    }
    if (event->text) {
        terminal_add(out, STYLE_PLAIN, ": %s", event->text);
    } else if (!isnan(event->value)) {
        buf_adds(out, ": ");
        add_result(out, status, event->value, event->measures);
        if (event->excluded)
            terminal_add(out, STYLE_YELLOW, ", which misses `require`");
    }
    if (has_inputs(&event->inputs)) {
        buf_adds(out, "  (");
        task_text_add_inputs(out, &event->inputs);
        buf_addc(out, ')');
    }
}
