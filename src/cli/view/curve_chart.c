#include "cli/view/curve_chart.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/view/task_text.h"
#include "cli/view/metric_text.h"
#include "coordinator/api/api_json.h"
#include "term/csv_writer.h"
#include "term/line_chart.h"

#define CSV_HEADER "task,step,value,time,source"

#define LEAST_ROWS 4
#define MOST_ROWS 16
#define MOST_COLUMNS 160

/* The title, the row for NaNs, the axis, a last note and the next prompt. */
#define ROWS_AROUND 7

static size_t curve_len(const json_t *curve)
{
    return json_array_size(json_object_get(curve, "values"));
}

static struct line_chart_point point_at(const json_t *curve, size_t index)
{
    const json_t *value = json_array_get(json_object_get(curve, "values"), index);
    double step = json_number_value(json_array_get(json_object_get(curve, "steps"), index));
    if (json_is_number(value))
        return (struct line_chart_point){ step, json_number_value(value) };
    AUTO_FREE char *key = xasprintf("%zu", index);
    const char *text = json_get_text(json_object_get(curve, "texts"), key);
    return (struct line_chart_point){ step, text ? strtod(text, NULL) : NAN };
}

static json_t *describe_point(const json_t *curve, size_t index, const json_t *source)
{
    struct line_chart_point point = point_at(curve, index);
    int64_t at_ms = json_integer_value(json_array_get(json_object_get(curve, "times_ms"), index));
    const char *from = json_get_text(source, "from");
    const char *file = text_equal(from, "file") ? json_get_text(source, "file") : NULL;
    AUTO(buf_free) struct buf text = { 0 };
    if (!isfinite(point.value))
        number_add_real(&text, point.value);
    return json_pack("{sO so so so? ss? ss*}", "task", json_object_get(curve, "task"), "step",
                     json_whole_or_finite(point.step), "value", json_finite(point.value), "time",
                     at_ms > 0 ? api_json_time(at_ms) : NULL, "source", file ? file : from, "text",
                     text.data);
}

static void add_csv_row(struct buf *line, const json_t *row)
{
    static const char *const fields[] = { "task", "step", "value", "time", "source" };
    const char *not_finite = json_get_text(row, "text");
    for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
        if (not_finite && text_equal(fields[i], "value"))
            buf_adds(line, not_finite);
        else
            csv_add_field(line, json_object_get(row, fields[i]));
        buf_addc(line, i + 1 < ARRAY_LEN(fields) ? ',' : '\n');
    }
}

void curve_rows_add(struct curve_rows *rows, const json_t *curve, const json_t *source)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (size_t i = 0; i < curve_len(curve); i++, rows->count++) {
        AUTO_JSON json_t *row = describe_point(curve, i, source);
        if (rows->as_json) {
            buf_adds(&text, rows->count ? ",\n " : "[");
            json_add(&text, row);
        } else {
            buf_adds(&text, rows->count ? "" : CSV_HEADER "\n");
            add_csv_row(&text, row);
        }
    }
    fputs(buf_str(&text), stdout);
}

void curve_rows_end(const struct curve_rows *rows)
{
    if (rows->as_json)
        puts(rows->count ? "]" : "[]");
    else if (rows->count == 0)
        puts(CSV_HEADER);
}

static void add_value(struct buf *out, double value)
{
    AUTO_JSON json_t *number = json_finite(value);
    if (isfinite(value))
        describe_value(out, number);
    else
        number_add_real(out, value);
}

static void add_point(struct buf *out, const struct line_chart *chart,
                      const struct line_chart_point *point)
{
    add_value(out, point->value);
    terminal_add(out, STYLE_PLAIN, " at %s %.10g", chart->step, point->step);
}

/* The first of the highest or the lowest; NULL if no point is finite. */
static const struct line_chart_point *find_extreme(const struct line_chart_curve *curve,
                                                   bool highest)
{
    const struct line_chart_point *found = NULL;
    for (const struct line_chart_point *at = curve->points; at < curve->points + curve->len; at++)
        if (isfinite(at->value) &&
            (!found || (highest ? at->value > found->value : at->value < found->value)))
            found = at;
    return found;
}

/* With `summary: last`, the point that scores is not the extreme one. */
static const struct line_chart_point *find_score(const struct line_chart_curve *curve,
                                                 const json_t *task)
{
    double step = json_get_real(task, "best_step");
    for (const struct line_chart_point *at = curve->points; at < curve->points + curve->len; at++)
        if (at->value == json_get_real(task, "value") && (at->step == step || isnan(step)))
            return at;
    return NULL;
}

static void add_extremes(struct text_table *table, const struct drawing *drawing,
                         const struct line_chart *chart, const struct line_chart_curve *curve)
{
    struct buf cell = { 0 };
    const struct line_chart_point *low = find_extreme(curve, false);
    const struct line_chart_point *high = find_extreme(curve, true);
    if (low && drawing->is_ranked) {
        buf_adds(&cell, "best ");
        add_point(&cell, chart, drawing->ranking->maximize ? high : low);
    } else if (low) {
        buf_adds(&cell, "min ");
        add_value(&cell, low->value);
        buf_adds(&cell, ", max ");
        add_value(&cell, high->value);
    }
    text_table_take(table, &cell);
}

static void add_legend_row(struct text_table *table, const struct drawing *drawing,
                           const struct line_chart *chart, size_t index)
{
    const struct line_chart_curve *curve = &chart->curves[index];
    const json_t *task = json_array_get(drawing->tasks, index);
    const char *state = json_get_text(task, "state");
    struct buf cell = { 0 };
    text_table_start_row(table);
    line_chart_add_key(chart, index, &cell);
    buf_addf(&cell, " task %" PRId64, json_get_int(task, "task"));
    if (json_get_int(task, "task") == drawing->best_task)
        terminal_add(&cell, STYLE_BOLD, " %s", line_chart_best_mark(chart));
    if (!text_equal(state, "succeeded"))
        terminal_add(&cell, describe_style(state), " %s", state);
    text_table_take(table, &cell);
    add_extremes(table, drawing, chart, curve);
    buf_adds(&cell, "last ");
    add_value(&cell, curve->len ? curve->points[curve->len - 1].value : NAN);
    text_table_take(table, &cell);
    describe_inputs(&cell, task);
    text_table_take(table, &cell);
}

static void add_legend(const struct drawing *drawing, const struct line_chart *chart,
                       struct buf *out)
{
    AUTO(text_table_free) struct text_table legend = { 0 };
    for (size_t i = 0; i < chart->len; i++)
        add_legend_row(&legend, drawing, chart, i);
    text_table_render(&legend, 0, terminal_is_live(stdout) ? terminal_size(stdout).columns : 0,
                      out);
    if (drawing->best_task) {
        terminal_add(out, STYLE_PLAIN, "%s Task %" PRId64 " is the best, with the %s %s.",
                     line_chart_best_mark(chart), drawing->best_task,
                     drawing->ranking->maximize ? "highest" : "lowest", drawing->ranking->name);
        buf_addc(out, '\n');
    }
    const json_t *source = json_object_get(drawing->answer, "source");
    if (json_is_object(source)) {
        buf_adds(out, "Read from ");
        metric_source_add(out, source);
        buf_addc(out, '\n');
    }
}

/* The rows that lines take once the terminal has wrapped them. */
static size_t count_rows(const struct buf *lines, size_t columns)
{
    AUTO_FREE char *copy = xstrdup(buf_str(lines));
    size_t rows = 0;
    for (char *rest = copy; rest;)
        rows += (terminal_width(strsep(&rest, "\n")) + columns - 1) / columns;
    return rows;
}

void curves_draw(const struct drawing *drawing, struct buf *out)
{
    struct terminal_size size = terminal_size(stdout);
    size_t len = json_array_size(drawing->curves);
    struct line_chart chart = {
        .len = len,
        .title = drawing->metric,
        .step = metric_source_step(drawing->answer, drawing->ranking->status),
        .columns = MIN(size.columns, MOST_COLUMNS),
        .has_unicode = terminal_has_unicode(),
        .has_color = terminal_has_color(stdout),
    };
    for (size_t i = 0; i < len; i++) {
        const json_t *curve = json_array_get(drawing->curves, i);
        const json_t *task = json_array_get(drawing->tasks, i);
        for (size_t at = 0; at < curve_len(curve); at++) {
            struct line_chart_point point = point_at(curve, at);
            PUSH(chart.curves[i].points, chart.curves[i].len, point);
        }
        if (drawing->is_ranked && json_get_int(task, "task") == drawing->best_task)
            chart.best = find_score(&chart.curves[i], task);
    }
    AUTO(buf_free) struct buf legend = { 0 };
    add_legend(drawing, &chart, &legend);
    size_t taken = ROWS_AROUND + count_rows(&legend, size.columns);
    chart.rows = MIN(MAX(size.rows, taken + LEAST_ROWS) - taken, MOST_ROWS);
    line_chart_draw(&chart, out);
    buf_adds(out, buf_str(&legend));
    for (size_t i = 0; i < len; i++)
        free(chart.curves[i].points);
}
