#include "cli/view/results_table.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/view/metric_source_text.h"
#include "cli/view/objectives_text.h"
#include "cli/view/real_column.h"
#include "cli/view/repeats_text.h"
#include "cli/view/state_style.h"
#include "cli/view/task_text.h"
#include "client/results/flat_params.h"
#include "client/results/result_cell_store.h"
#include "spec/workload_traits.h"

/* Only this many metrics are considered, and fewer are shown if the tasks have a score. */
#define MAX_METRICS 64
#define MAX_METRICS_WITH_SCORE 6

/* Whether the table fits the terminal is judged by this many rows. */
#define SAMPLE_ROWS 200

struct printed_column {
    char *heading;
    enum style style;
    size_t source; /* the column of `results` that it shows */
};

struct table {
    const struct ranking *ranking;
    struct importance *importance;
    struct result_columns results;
    struct scored_row *order;
    size_t row_count;
    bool has_earlier_best; /* some task's best step is not its last */
    struct printed_column *columns;
    size_t column_count;
};

static void drop_columns(struct table *table, size_t kept)
{
    while (table->column_count > kept)
        free(table->columns[--table->column_count].heading);
}

static void table_free(struct table *table)
{
    drop_columns(table, 0);
    free(table->columns);
    free(table->order);
    result_columns_free(&table->results);
}
DEFINE_AUTO_STRUCT(struct table, table_free)

static void add_not_finite(struct result_columns *results, size_t column)
{
    struct buf text = { 0 };
    terminal_add(&text, STYLE_YELLOW, "not finite");
    result_columns_take_text(results, column, &text);
}

static void add_metrics(struct result_columns *results, enum column_group group, json_t *metrics)
{
    const char *name;
    json_t *value;
    json_object_foreach (metrics, name, value) {
        size_t column = result_columns_ensure(results, group, name);
        if (json_is_null(value))
            add_not_finite(results, column);
        else
            result_columns_add(results, column, value);
    }
}

static void add_score(struct table *table, const struct task_row *row)
{
    struct result_columns *results = &table->results;
    table->has_earlier_best |= islessgreater(row->best_step, row->last_step);
    result_columns_add_real(results, COLUMN_VALUE, row->value);
    result_columns_add_step(results, COLUMN_BEST_STEP, row->best_step);
    result_columns_add_step(results, COLUMN_LAST_STEP, row->last_step);
    if (!isnan(row->last_step) && isnan(row->last_value))
        add_not_finite(results, COLUMN_LAST_VALUE);
    else if (!isnan(row->last_step))
        result_columns_add_real(results, COLUMN_LAST_VALUE, row->last_value);
    if (!isnan(row->value) || isnan(row->reached))
        return;
    AUTO(buf_free) struct buf reached = { 0 };
    struct buf cell = { 0 };
    task_text_add_real(&reached, row->reached);
    terminal_add(&cell, STYLE_DIM, "(reached %s)", buf_str(&reached));
    result_columns_take_text(results, COLUMN_VALUE, &cell);
}

static void add_repeats(struct table *table, const struct task_row *row)
{
    struct result_columns *results = &table->results;
    if (!row->repeats) {
        if (row->trial)
            result_columns_add_int(results, COLUMN_TRIAL, row->trial);
        return;
    }
    struct buf cell = { 0 };
    repeats_text_add_tasks(&cell, row->repeats);
    result_columns_take_text(results, COLUMN_TASKS, &cell);
    buf_addf(&cell, "%" PRId64 "/%" PRId64, task_row_count_succeeded(row),
             table->ranking->status.repeats.count);
    result_columns_take_text(results, COLUMN_REPEATS, &cell);
    if (!isnan(row->std))
        buf_addf(&cell, "%.2g", row->std);
    result_columns_take_text(results, COLUMN_STD, &cell);
}

static void add_task(void *context, const struct task_row *row)
{
    struct table *table = context;
    struct result_columns *results = &table->results;
    AUTO_JSON json_t *params = flat_params_new(row->inputs.params);
    struct scored_row place = scored_row_of_task(row, table->ranking->maximize, results->row_count);
    place.is_on_front &= !table->ranking->is_custom;
    PUSH(table->order, table->row_count, place);
    if (table->importance)
        importance_add(table->importance, row);

    struct buf cell = { 0 };
    result_columns_start_row(results);
    result_columns_add_int(results, COLUMN_TASK, row->task);
    if (row->revision)
        result_columns_add_int(results, COLUMN_REVISION, row->revision);
    add_score(table, row);
    add_repeats(table, row);
    terminal_add(&cell, state_style_of_task(row->state), "%s", row->state_name);
    result_columns_take_text(results, COLUMN_STATE, &cell);
    if (row->added == OPTIONAL_TRUE) {
        buf_adds(&cell, "yes");
        result_columns_take_text(results, COLUMN_ADDED, &cell);
    }
    task_text_add_items(&cell, &row->inputs);
    result_columns_take_text(results, COLUMN_ITEM, &cell);
    if (row->reason || (row->excluded && row->measures))
        terminal_add(&cell, STYLE_DIM, "%s", row->reason ? row->reason : row->excluded);
    result_columns_take_text(results, COLUMN_REASON, &cell);
    if (row->on_front == OPTIONAL_TRUE)
        terminal_add(&cell, STYLE_GREEN, "*");
    result_columns_take_text(results, COLUMN_ON_FRONT, &cell);
    add_metrics(results, GROUP_MEASURES, table->ranking->is_custom ? NULL : row->measures);
    result_columns_add_group(results, GROUP_PARAMS, params);
    add_metrics(results, GROUP_AT_BEST, row->at_best);
    add_metrics(results, GROUP_LAST, row->metrics);
}

/* Takes ownership of `heading`. */
static void add_column(struct table *table, size_t source, char *heading)
{
    struct printed_column column = { heading, STYLE_DIM, source };
    PUSH(table->columns, table->column_count, column);
}

static void add_group_columns(struct table *table, enum column_group group, size_t limit)
{
    const char *name;
    json_t *source;
    json_object_foreach (table->results.groups[group], name, source) {
        if (limit-- == 0)
            break;
        add_column(table, (size_t)json_integer_value(source), xstrdup(name));
    }
}

/* A metric other than the score. */
struct metric {
    const char *name;
    size_t at_best_column;
    size_t last_column;
    size_t param_column; /* of a parameter with the same name */
    double first;
    bool varies;             /* from task to task */
    bool changed_since_best; /* in some task */
    bool differs_from_param; /* if not, the script only printed its parameter back */
};

static void observe_row(struct metric *metric, const struct result_columns *results)
{
    if (!result_columns_has(results, metric->last_column))
        return;
    double last = result_columns_real(results, metric->last_column);
    metric->first = isnan(metric->first) ? last : metric->first;
    metric->varies |= last != metric->first;
    metric->changed_since_best |= result_columns_real(results, metric->at_best_column) != last;
    if (metric->differs_from_param)
        return;
    AUTO(buf_free) struct buf printed = { 0 };
    AUTO(buf_free) struct buf given = { 0 };
    result_columns_format(results, metric->last_column, &printed);
    result_columns_format(results, metric->param_column, &given);
    metric->differs_from_param = !text_equal(buf_str(&printed), buf_str(&given));
}

/* Lists the metrics that are worth a column, and returns how many there are. Those that vary from
 * task to task come first. */
static size_t find_metrics(struct table *table, const char *step,
                           struct metric sorted[static MAX_METRICS])
{
    struct result_columns *results = &table->results;
    struct metric metrics[MAX_METRICS];
    size_t count = 0;
    const char *name;
    json_t *source;
    json_object_foreach (results->groups[GROUP_LAST], name, source)
        if (count < MAX_METRICS && !text_equal(name, table->ranking->name) &&
            !text_equal(name, step) && !result_columns_find(results, GROUP_MEASURES, name))
            metrics[count++] = (struct metric){
                .name = name,
                .at_best_column = result_columns_find(results, GROUP_AT_BEST, name),
                .last_column = (size_t)json_integer_value(source),
                .param_column = result_columns_find(results, GROUP_PARAMS, name),
                .first = NAN,
            };
    for (size_t row = 0; row < results->row_count; row++) {
        result_columns_select(results, row);
        for (size_t i = 0; i < count; i++)
            observe_row(&metrics[i], results);
    }
    size_t len = 0;
    for (int varies = 1; varies >= 0; varies--)
        for (size_t i = 0; i < count; i++)
            if (metrics[i].differs_from_param && metrics[i].varies == varies)
                sorted[len++] = metrics[i];
    return len;
}

static void add_leading_columns(struct table *table)
{
    bool by_trial = table->results.is_used[COLUMN_TASKS];
    add_column(table, by_trial ? COLUMN_TASKS : COLUMN_TASK, xstrdup(by_trial ? "tasks" : "task"));
    if (table->results.is_used[COLUMN_TRIAL])
        add_column(table, COLUMN_TRIAL, xstrdup("trial"));
    add_column(table, COLUMN_STATE, xstrdup("state"));
    if (table->results.is_used[COLUMN_ADDED])
        add_column(table, COLUMN_ADDED, xstrdup("added"));
    if (by_trial)
        add_column(table, COLUMN_REPEATS, xstrdup("repeats"));
    if (table->ranking->status.front.present)
        add_column(table, COLUMN_ON_FRONT, xstrdup("front"));
}

static void add_score_columns(struct table *table, const char *step)
{
    const char *name = table->ranking->name;
    add_column(table, COLUMN_VALUE, xstrdup(name));
    table->columns[table->column_count - 1].style = STYLE_BOLD;
    if (table->results.is_used[COLUMN_STD])
        add_column(table, COLUMN_STD, xstrdup("std"));
    const char *measure;
    json_t *source;
    json_object_foreach (table->results.groups[GROUP_MEASURES], measure, source)
        if (!text_equal(measure, name))
            add_column(table, (size_t)json_integer_value(source), xstrdup(measure));
    if (!table->has_earlier_best) {
        if (table->results.is_used[COLUMN_BEST_STEP] && !text_equal(step, "report"))
            add_column(table, COLUMN_BEST_STEP, xstrdup(step));
        return;
    }
    step = metric_text_step_label(step);
    add_column(table, COLUMN_BEST_STEP, xasprintf("best %s", step));
    add_column(table, COLUMN_LAST_VALUE, xasprintf("last %s", name));
    add_column(table, COLUMN_LAST_STEP, xasprintf("last %s", step));
}

/* True for a number that was printed outside the epochs, and is the same in every task. */
static bool is_constant(const struct table *table, const struct metric *metric)
{
    return metric->at_best_column == COLUMN_NONE && !metric->varies && table->row_count > 1;
}

/* A metric that is the same at the best step as at the last needs one column, and no label. */
static void add_metric_columns(struct table *table, const struct metric *metrics, size_t count)
{
    for (const struct metric *metric = metrics; metric < metrics + count; metric++) {
        bool needs_label = metric->changed_since_best || table->has_earlier_best;
        if (metric->at_best_column != COLUMN_NONE)
            add_column(table, metric->at_best_column,
                       xasprintf("%s%s", metric->name, needs_label ? " at best" : ""));
    }
    for (const struct metric *metric = metrics; metric < metrics + count; metric++)
        if (metric->changed_since_best && !is_constant(table, metric))
            add_column(table, metric->last_column, xasprintf("last %s", metric->name));
}

static void add_input_columns(struct table *table)
{
    if (table->results.is_used[COLUMN_ITEM])
        add_column(table, COLUMN_ITEM, xstrdup("item"));
    add_group_columns(table, GROUP_PARAMS, SIZE_MAX);
}

static void add_revision_column(struct table *table)
{
    if (table->ranking->status.revision > 1)
        add_column(table, COLUMN_REVISION, xstrdup("revision"));
}

/* Returns the reals of each printed column, in the first `row_count` rows. */
static struct real_column *gather_reals(struct table *table, size_t row_count)
{
    struct real_column *reals = xcalloc(table->column_count, sizeof(*reals));
    for (size_t row = 0; row < row_count; row++) {
        result_columns_select(&table->results, table->order[row].row);
        for (size_t i = 0; i < table->column_count; i++)
            real_column_add(&reals[i],
                            result_columns_real(&table->results, table->columns[i].source));
    }
    for (size_t i = 0; i < table->column_count; i++)
        real_column_sort(&reals[i]);
    return reals;
}

static void format_rows(struct table *table, size_t max_rows, struct text_table *text)
{
    size_t row_count = MIN(table->row_count, max_rows);
    AUTO_FREE struct real_column *reals = gather_reals(table, row_count);
    text_table_start_row(text);
    for (size_t i = 0; i < table->column_count; i++)
        text_table_add(text, table->columns[i].style, "%s", table->columns[i].heading);
    text_table_add(text, STYLE_PLAIN, "%s", "");
    for (size_t row = 0; row < row_count; row++) {
        struct buf cell = { 0 };
        result_columns_select(&table->results, table->order[row].row);
        text_table_start_row(text);
        for (size_t i = 0; i < table->column_count; i++) {
            double real = result_columns_real(&table->results, table->columns[i].source);
            if (isnan(real))
                result_columns_format(&table->results, table->columns[i].source, &cell);
            else
                real_column_format(&reals[i], real, &cell);
            text_table_take(text, &cell);
        }
        result_columns_format(&table->results, COLUMN_REASON, &cell);
        text_table_take(text, &cell);
    }
    for (size_t i = 0; i < table->column_count; i++)
        real_column_free(&reals[i]);
}

/* The reasons at the ends of the rows do not count. */
static bool fits_terminal(struct table *table)
{
    if (!terminal_is_live(stdout))
        return true;
    AUTO(text_table_free) struct text_table text = { 0 };
    format_rows(table, SAMPLE_ROWS, &text);
    return text_table_width(&text) <= terminal_size(stdout).columns;
}

/* Returns how many metrics are left out. */
static size_t choose_scored_columns(struct table *table, const char *step)
{
    struct metric metrics[MAX_METRICS];
    size_t count = find_metrics(table, step, metrics);
    size_t names = json_object_size(table->results.groups[GROUP_LAST]);
    add_score_columns(table, step);
    add_input_columns(table);
    size_t fixed = table->column_count;
    for (size_t listed = MIN(count, MAX_METRICS_WITH_SCORE);; listed--) {
        drop_columns(table, fixed);
        add_metric_columns(table, metrics, listed);
        add_revision_column(table);
        if (listed == 0 || fits_terminal(table))
            return count - listed + (names - MIN(names, MAX_METRICS + 2));
    }
}

/* Returns how many metrics are left out. */
static size_t choose_unscored_columns(struct table *table)
{
    size_t names = json_object_size(table->results.groups[GROUP_LAST]);
    add_group_columns(table, GROUP_LAST, MAX_METRICS);
    add_input_columns(table);
    add_revision_column(table);
    return names - MIN(names, MAX_METRICS);
}

/* Replicas, and tasks that differ only in their items, stay in task order unless the user asks. */
static bool sorts_by_score(const struct table *table)
{
    bool only_items_differ =
        table->results.is_used[COLUMN_ITEM] && !table->results.groups[GROUP_PARAMS];
    return table->ranking->is_custom ||
           (workload_of(table->ranking->status.kind)->runs_to_completion && !only_items_differ);
}

static void add_ranking_note(struct buf *out, const struct ranking *ranking,
                             const struct metric_source *source)
{
    terminal_add(out, STYLE_PLAIN, "Ranked by %s, %s first", ranking->name,
                 ranking->maximize ? "highest" : "lowest");
    if (source->present) {
        buf_adds(out, ", read from ");
        metric_text_add_source(out, source);
    }
    buf_addc(out, '\n');
}

int results_table_print(struct ranking *ranking, struct importance *importance, struct error *err)
{
    AUTO(table_free)
    struct table table = { ranking, importance, .results = { .format = task_text_add_value } };
    AUTO(curves_reply_free) struct curves_reply metric = { 0 };
    if (ranking_each_task(ranking, add_task, &table, err) < 0 ||
        (ranking->name && ranking_describe_metric(ranking, &metric, err) < 0))
        return -1;
    if (sorts_by_score(&table))
        sort_rows(table.order, table.row_count);
    add_leading_columns(&table);
    size_t omitted =
        ranking->name ? choose_scored_columns(&table, metric_text_step(&metric, &ranking->status))
                      : choose_unscored_columns(&table);

    AUTO(text_table_free) struct text_table rows = { 0 };
    AUTO(buf_free) struct buf text = { 0 };
    format_rows(&table, SIZE_MAX, &rows);
    text_table_render(&rows, 0, 0, &text);
    buf_adds(&text, ranking->is_custom || omitted > 0 ? "\n" : "");
    if (ranking->is_custom)
        add_ranking_note(&text, ranking, &metric.source);
    if (omitted > 0)
        buf_addf(&text, "--json and --csv have %zu more metric%s.\n", omitted,
                 text_plural((int64_t)omitted));
    objectives_text_add_legend(&text, &ranking->status);
    if (!ranking->by_task)
        repeats_text_add_legend(&text, &ranking->status);
    if (!ranking->is_custom)
        repeats_text_add_verdict_line(&text, &ranking->status);
    terminal_write(stdout, &text);
    return 0;
}
