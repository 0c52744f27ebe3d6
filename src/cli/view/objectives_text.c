#include "cli/view/objectives_text.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/view/task_text.h"
#include "spec/expr/expr.h"

static void add_measure(struct buf *out, const char *name, const json_t *value)
{
    terminal_add(out, STYLE_PLAIN, "%s=", name);
    if (json_is_number(value))
        task_text_add_real(out, json_number_value(value));
    else
        buf_adds(out, "nan");
}

void objectives_text_add_measures(struct buf *out, json_t *measures)
{
    const char *separator = "";
    const char *name;
    json_t *value;
    json_object_foreach (measures, name, value) {
        buf_adds(out, separator);
        add_measure(out, name, value);
        separator = " ";
    }
}

static void add_goal(struct buf *out, size_t index, size_t count, const char *goal,
                     const char *name)
{
    const char *separator = index == 0 ? "" : index + 1 < count ? ", " : " and ";
    terminal_add(out, STYLE_PLAIN, "%s%s %s", separator, goal, name);
}

void objectives_text_add_goals(struct buf *out, const struct run_status *status)
{
    size_t count = MAX(status->metrics.len, 1);
    const struct metric_status *metrics = count > 1 ? status->metrics.items : &status->metric;
    for (size_t i = 0; i < count; i++)
        add_goal(out, i, count, metrics[i].goal, metrics[i].name);
    if (status->require.present)
        terminal_add(out, STYLE_PLAIN, ", with %s", status->require.condition);
}

void objectives_text_add_planned_goals(struct buf *out, const struct spec *spec)
{
    const struct spec_objectives *objectives = &spec->objectives;
    for (size_t i = 0; i < objectives->len; i++)
        add_goal(out, i, objectives->len, objectives->items[i].maximize ? "maximize" : "minimize",
                 objectives->items[i].name);
    if (spec->require)
        terminal_add(out, STYLE_PLAIN, ", with %s", spec->require->text);
}

void objectives_text_add_front_size(struct buf *out, const struct run_status *status)
{
    int64_t size = status->front.size;
    if (size > 0)
        buf_addf(out, "%" PRId64 " trial%s", size, text_plural(size));
}

static void add_member_row(struct text_table *table, const struct run_status *status,
                           const struct measured_task *member)
{
    struct buf cell = { 0 };
    text_table_start_row(table);
    task_text_add_trial(&cell, status, member->task, member->tasks);
    text_table_take(table, &cell);
    const char *name;
    json_t *value;
    json_object_foreach (member->measures, name, value) {
        add_measure(&cell, name, value);
        text_table_take(table, &cell);
    }
    task_text_add_inputs(&cell, &member->inputs);
    text_table_take(table, &cell);
}

void objectives_text_add_front(struct buf *out, const struct run_status *status)
{
    const struct front_status *front = &status->front;
    if (front->size == 0)
        return;
    terminal_add(out, STYLE_GREEN, "Pareto front: ");
    objectives_text_add_front_size(out, status);
    buf_addc(out, '\n');
    AUTO(text_table_free) struct text_table table = { 0 };
    for (size_t i = 0; i < front->tasks.len; i++)
        add_member_row(&table, status, &front->tasks.items[i]);
    text_table_render(&table, 2, 0, out);
    if (front->size > (int64_t)front->tasks.len)
        buf_addf(out, "  and %" PRId64 " more between these, which `drover results %s` lists\n",
                 front->size - (int64_t)front->tasks.len, status->name);
}

static void add_nearest(struct buf *out, const struct run_status *status)
{
    const struct measured_task *nearest = &status->require.nearest;
    if (!nearest->present)
        return;
    buf_adds(out, "; the nearest is ");
    task_text_add_trial(out, status, nearest->task, nearest->tasks);
    buf_adds(out, ", with ");
    objectives_text_add_measures(out, nearest->measures);
}

void objectives_text_add_require(struct buf *out, const struct run_status *status)
{
    const struct require_status *require = &status->require;
    if (!require->present)
        return;
    terminal_add(out, STYLE_PLAIN, "%s", require->condition);
    if (require->missed > 0)
        buf_addf(out, ", which %" PRId64 " trial%s", require->missed,
                 require->missed == 1 ? " misses" : "s miss");
    add_nearest(out, status);
}

static bool is_unmet(const struct run_status *status)
{
    return !status->best.present && status->require.missed > 0;
}

void objectives_text_add_unmet(struct buf *out, const struct run_status *status)
{
    if (!is_unmet(status))
        return;
    terminal_add(out, STYLE_YELLOW, "No trial meets `require` (%s)", status->require.condition);
    add_nearest(out, status);
    buf_adds(out, ".\n");
    if (!run_status_is_active(status))
        buf_addf(out,
                 "`drover resume %s --set require=CONDITION` judges them by another, without "
                 "training them again.\n",
                 status->name);
}

void objectives_text_add_legend(struct buf *out, const struct run_status *status)
{
    if (status->front.size > 0) {
        buf_adds(out, "\n* is on the Pareto front, to ");
        objectives_text_add_goals(out, status);
        buf_adds(out, ".\n");
    }
    buf_adds(out, is_unmet(status) ? "\n" : "");
    objectives_text_add_unmet(out, status);
}
