#include "cli/view/curve_chart.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "cli/view/metric_source_text.h"
#include "cli/view/state_style.h"
#include "cli/view/task_text.h"

#define MIN_ROWS 4
#define MAX_ROWS 16
#define MAX_COLUMNS 160

/* The title, the row for NaNs, the axis, a last note and the next prompt. */
#define FIXED_ROWS 7

void curve_chart_add_curve(struct curve_chart *chart, const struct task_curve *curve)
{
    struct line_chart_curve *line = &chart->curves[chart->len];
    chart->task_ids[chart->len++] = curve->task;
    for (size_t i = 0; i < task_curve_len(curve); i++) {
        struct task_curve_point point = task_curve_at(curve, i);
        PUSH(line->points, line->len, ((struct line_chart_point){ point.step, point.value }));
    }
}

void curve_chart_free(struct curve_chart *chart)
{
    curves_reply_free(&chart->reply);
    for (size_t i = 0; i < chart->len; i++) {
        free(chart->curves[i].points);
        task_row_free(&chart->tasks[i]);
    }
}

static void add_value(struct buf *out, double value)
{
    if (isfinite(value))
        task_text_add_real(out, value);
    else
        number_add_real(out, value);
}

/* Returns the first of the highest or of the lowest points, or NULL if no point is finite. */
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

/* With `summary: last`, the point that gives the score is not the extreme one. */
static const struct line_chart_point *find_score(const struct line_chart_curve *curve,
                                                 const struct task_row *task)
{
    for (const struct line_chart_point *at = curve->points; at < curve->points + curve->len; at++)
        if (at->value == task->value && (at->step == task->best_step || isnan(task->best_step)))
            return at;
    return NULL;
}

static void add_extremes(struct buf *out, const struct curve_chart *chart,
                         const struct line_chart_curve *curve, const char *step)
{
    const struct line_chart_point *low = find_extreme(curve, false);
    const struct line_chart_point *high = find_extreme(curve, true);
    if (low && chart->is_ranked) {
        const struct line_chart_point *best = chart->ranking->maximize ? high : low;
        buf_adds(out, "best ");
        add_value(out, best->value);
        terminal_add(out, STYLE_PLAIN, " at %s %.10g", step, best->step);
    } else if (low) {
        buf_adds(out, "min ");
        add_value(out, low->value);
        buf_adds(out, ", max ");
        add_value(out, high->value);
    }
}

static void add_legend_row(struct text_table *table, const struct curve_chart *chart,
                           const struct line_chart *plot, size_t index)
{
    const struct line_chart_curve *curve = &chart->curves[index];
    const struct task_row *task = &chart->tasks[index];
    struct buf cell = { 0 };
    text_table_start_row(table);
    line_chart_add_key(plot, index, &cell);
    buf_addf(&cell, " task %" PRId64, task->task);
    if (task->task == chart->best_task)
        terminal_add(&cell, STYLE_BOLD, " %s", line_chart_best_mark(plot));
    if (task->state != TASK_SUCCEEDED)
        terminal_add(&cell, state_style_of_task(task->state), " %s", task->state_name);
    text_table_take(table, &cell);
    add_extremes(&cell, chart, curve, plot->step);
    text_table_take(table, &cell);
    buf_adds(&cell, "last ");
    add_value(&cell, curve->points[curve->len - 1].value);
    text_table_take(table, &cell);
    task_text_add_inputs(&cell, &task->inputs);
    text_table_take(table, &cell);
}

static void add_legend(struct buf *out, const struct curve_chart *chart,
                       const struct line_chart *plot)
{
    AUTO(text_table_free) struct text_table legend = { 0 };
    for (size_t i = 0; i < chart->len; i++)
        add_legend_row(&legend, chart, plot, i);
    text_table_render(&legend, 0, terminal_is_live(stdout) ? terminal_size(stdout).columns : 0,
                      out);
    if (chart->best_task) {
        terminal_add(out, STYLE_PLAIN, "%s Task %" PRId64 " is the best, with the %s %s.",
                     line_chart_best_mark(plot), chart->best_task,
                     chart->ranking->maximize ? "highest" : "lowest", chart->ranking->name);
        buf_addc(out, '\n');
    }
    if (chart->reply.source.present) {
        buf_adds(out, "Read from ");
        metric_text_add_source(out, &chart->reply.source);
        buf_addc(out, '\n');
    }
}

/* Counts the rows that the lines take once the terminal has wrapped them. */
static size_t count_rows(const struct buf *lines, size_t columns)
{
    AUTO_FREE char *copy = xstrdup(buf_str(lines));
    size_t rows = 0;
    for (char *rest = copy; rest;)
        rows += (terminal_width(strsep(&rest, "\n")) + columns - 1) / columns;
    return rows;
}

void curve_chart_draw(const struct curve_chart *chart, struct buf *out)
{
    struct terminal_size size = terminal_size(stdout);
    struct line_chart plot = {
        .len = chart->len,
        .title = chart->metric,
        .step = metric_text_step(&chart->reply, &chart->ranking->status),
        .columns = MIN(size.columns, MAX_COLUMNS),
        .has_unicode = terminal_has_unicode(),
        .has_color = terminal_has_color(stdout),
    };
    for (size_t i = 0; i < chart->len; i++) {
        plot.curves[i] = chart->curves[i];
        if (chart->is_ranked && chart->tasks[i].task == chart->best_task)
            plot.best = find_score(&chart->curves[i], &chart->tasks[i]);
    }
    AUTO(buf_free) struct buf legend = { 0 };
    add_legend(&legend, chart, &plot);
    size_t taken = FIXED_ROWS + count_rows(&legend, size.columns);
    plot.rows = MIN(MAX(size.rows, taken + MIN_ROWS) - taken, MAX_ROWS);
    line_chart_draw(&plot, out);
    buf_adds(out, buf_str(&legend));
}
