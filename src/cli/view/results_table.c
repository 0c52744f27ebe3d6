#include "cli/view/results_table.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/view/task_text.h"
#include "cli/view/metric_text.h"
#include "client/results/result_columns.h"

/* Only the first so many metrics are considered, and beside a score only a few are shown. */
#define MOST_METRICS 64
#define MOST_BESIDE_A_SCORE 6

struct column {
    char *heading;
    enum style style;
    size_t source; /* in the sheet */
};

struct table {
    const struct ranking *ranking;
    struct importance *importance;
    struct result_columns sheet;
    struct rank *ranks;
    size_t rank_count;
    bool has_earlier_best; /* some task's best step is not its last */
    struct column *columns;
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
    free(table->ranks);
    result_columns_free(&table->sheet);
}
DEFINE_AUTO_STRUCT(struct table, table_free)

static void add_number(struct result_columns *sheet, enum result_columns_group group,
                       const char *name, const json_t *value)
{
    struct buf text = { 0 };
    if (json_is_null(value))
        terminal_add(&text, STYLE_YELLOW, "not finite");
    else
        result_columns_add(sheet, group, name, value);
    result_columns_take_text(sheet, group, name, &text);
}

static void add_numbers(struct result_columns *sheet, enum result_columns_group group,
                        json_t *values)
{
    const char *name;
    json_t *value;
    json_object_foreach (values, name, value)
        add_number(sheet, group, name, value);
}

static void add_known(struct result_columns *sheet, const json_t *task, const char *field)
{
    const json_t *value = json_object_get(task, field);
    result_columns_add(sheet, RESULT_COLUMNS_TASK, field, json_is_number(value) ? value : NULL);
}

static void add_score(struct table *table, const json_t *task)
{
    struct result_columns *sheet = &table->sheet;
    double best_step = json_get_real(task, "best_step");
    double last_step = json_get_real(task, "last_step");
    table->has_earlier_best |= islessgreater(best_step, last_step);
    add_known(sheet, task, "value");
    add_known(sheet, task, "best_step");
    add_known(sheet, task, "last_step");
    if (!isnan(last_step))
        add_number(sheet, RESULT_COLUMNS_TASK, "last_value", json_object_get(task, "last_value"));
    if (!isnan(json_get_real(task, "value")) || isnan(json_get_real(task, "reached")))
        return;
    AUTO(buf_free) struct buf reached = { 0 };
    struct buf cell = { 0 };
    describe_value(&reached, json_object_get(task, "reached"));
    terminal_add(&cell, STYLE_DIM, "(reached %s)", buf_str(&reached));
    result_columns_take_text(sheet, RESULT_COLUMNS_TASK, "value", &cell);
}

static int add_task(void *context, json_t *task, struct error *err)
{
    (void)err;
    struct table *table = context;
    struct result_columns *sheet = &table->sheet;
    const char *state = json_get_text(task, "state");
    const char *reason = json_get_text(task, "reason");
    AUTO_JSON json_t *params = params_flatten(json_object_get(task, "params"));
    PUSH(table->ranks, table->rank_count,
         ranking_place(table->ranking->maximize, task, sheet->row_count));
    if (table->importance)
        importance_add(table->importance, task);

    struct buf cell = { 0 };
    result_columns_start_row(sheet);
    add_known(sheet, task, "task");
    add_known(sheet, task, "revision");
    add_score(table, task);
    terminal_add(&cell, describe_style(state), "%s", state);
    result_columns_take_text(sheet, RESULT_COLUMNS_TASK, "state", &cell);
    describe_items(&cell, task);
    result_columns_take_text(sheet, RESULT_COLUMNS_TASK, "item", &cell);
    if (reason)
        terminal_add(&cell, STYLE_DIM, "%s", reason);
    result_columns_take_text(sheet, RESULT_COLUMNS_TASK, "reason", &cell);
    result_columns_add_all(sheet, RESULT_COLUMNS_PARAMS, params);
    add_numbers(sheet, RESULT_COLUMNS_AT_BEST, json_object_get(task, "at_best"));
    add_numbers(sheet, RESULT_COLUMNS_LAST, json_object_get(task, "metrics"));
    return 0;
}

/* Takes the heading. */
static void add_column(struct table *table, size_t source, char *heading)
{
    struct column column = { heading, STYLE_DIM, source };
    PUSH(table->columns, table->column_count, column);
}

static size_t field(const struct table *table, const char *name)
{
    return result_columns_column(&table->sheet, RESULT_COLUMNS_TASK, name);
}

static void add_field_column(struct table *table, const char *name)
{
    add_column(table, field(table, name), xstrdup(name));
}

static void add_group_columns(struct table *table, enum result_columns_group group, size_t most)
{
    const char *name;
    json_t *source;
    json_object_foreach (table->sheet.names[group], name, source) {
        if (most-- == 0)
            break;
        add_column(table, (size_t)json_integer_value(source), xstrdup(name));
    }
}

/* A metric other than the score. */
struct metric {
    const char *name;
    size_t at_best; /* these three are columns of the sheet */
    size_t last;
    size_t param;
    double first;
    bool varies;      /* from task to task */
    bool has_changed; /* in some task, since the best step */
    bool is_own;      /* it is no echo of the parameter of its name */
};

static void note_values(struct metric *metric, const struct result_columns *sheet)
{
    if (!result_columns_has(sheet, metric->last))
        return;
    double last = result_columns_real(sheet, metric->last);
    metric->first = isnan(metric->first) ? last : metric->first;
    metric->varies |= last != metric->first;
    metric->has_changed |= result_columns_real(sheet, metric->at_best) != last;
    AUTO(buf_free) struct buf printed = { 0 };
    AUTO(buf_free) struct buf given = { 0 };
    if (metric->is_own)
        return;
    result_columns_format(sheet, metric->last, &printed);
    result_columns_format(sheet, metric->param, &given);
    metric->is_own = !text_equal(buf_str(&printed), buf_str(&given));
}

/* Returns how many it found. Those that tell the tasks apart come first. */
static size_t find_metrics(struct table *table, const char *step,
                           struct metric sorted[static MOST_METRICS])
{
    struct result_columns *sheet = &table->sheet;
    struct metric metrics[MOST_METRICS];
    size_t count = 0;
    const char *name;
    json_t *source;
    json_object_foreach (sheet->names[RESULT_COLUMNS_LAST], name, source)
        if (count < MOST_METRICS && !text_equal(name, table->ranking->name) &&
            !text_equal(name, step))
            metrics[count++] =
                (struct metric){ name, result_columns_column(sheet, RESULT_COLUMNS_AT_BEST, name),
                                 (size_t)json_integer_value(source),
                                 result_columns_column(sheet, RESULT_COLUMNS_PARAMS, name),
                                 .first = NAN };
    for (size_t row = 0; row < sheet->row_count; row++) {
        result_columns_select(sheet, row);
        for (size_t i = 0; i < count; i++)
            note_values(&metrics[i], sheet);
    }
    size_t len = 0;
    for (int varies = 1; varies >= 0; varies--)
        for (size_t i = 0; i < count; i++)
            if (metrics[i].is_own && metrics[i].varies == varies)
                sorted[len++] = metrics[i];
    return len;
}

static void add_score_columns(struct table *table, const char *step)
{
    const char *name = table->ranking->name;
    add_column(table, field(table, "value"), xstrdup(name));
    table->columns[table->column_count - 1].style = STYLE_BOLD;
    if (!table->has_earlier_best) {
        if (field(table, "best_step") != RESULT_COLUMNS_NO_COLUMN && !text_equal(step, "report"))
            add_column(table, field(table, "best_step"), xstrdup(step));
        return;
    }
    step = metric_source_step_label(step);
    add_column(table, field(table, "best_step"), xasprintf("best %s", step));
    add_column(table, field(table, "last_value"), xasprintf("last %s", name));
    add_column(table, field(table, "last_step"), xasprintf("last %s", step));
}

/* It was printed outside the epochs, and is the same in every task. */
static bool is_a_setting(const struct table *table, const struct metric *metric)
{
    return metric->at_best == RESULT_COLUMNS_NO_COLUMN && !metric->varies &&
           table->sheet.row_count > 1;
}

/* A metric that is the same at the best step as at the last needs one column, and no label. */
static void add_metric_columns(struct table *table, const struct metric *metrics, size_t count)
{
    for (const struct metric *metric = metrics; metric < metrics + count; metric++)
        if (metric->at_best != RESULT_COLUMNS_NO_COLUMN)
            add_column(table, metric->at_best,
                       xasprintf("%s%s", metric->name,
                                 metric->has_changed || table->has_earlier_best ? " at best" : ""));
    for (const struct metric *metric = metrics; metric < metrics + count; metric++)
        if (metric->has_changed && !is_a_setting(table, metric))
            add_column(table, metric->last, xasprintf("last %s", metric->name));
}

static void add_input_columns(struct table *table)
{
    if (field(table, "item") != RESULT_COLUMNS_NO_COLUMN)
        add_field_column(table, "item");
    add_group_columns(table, RESULT_COLUMNS_PARAMS, SIZE_MAX);
}

static void add_revision_column(struct table *table)
{
    if (json_get_int(table->ranking->status, "revision") > 1)
        add_field_column(table, "revision");
}

static void fill_grid(struct table *table, size_t most_rows, struct text_table *text)
{
    text_table_start_row(text);
    for (size_t i = 0; i < table->column_count; i++)
        text_table_add(text, table->columns[i].style, "%s", table->columns[i].heading);
    text_table_add(text, STYLE_PLAIN, "%s", "");
    for (size_t row = 0; row < MIN(table->rank_count, most_rows); row++) {
        struct buf cell = { 0 };
        result_columns_select(&table->sheet, table->ranks[row].row);
        text_table_start_row(text);
        for (size_t i = 0; i < table->column_count; i++) {
            result_columns_format(&table->sheet, table->columns[i].source, &cell);
            text_table_take(text, &cell);
        }
        result_columns_format(&table->sheet, field(table, "reason"), &cell);
        text_table_take(text, &cell);
    }
}

/* Judges by the first rows, and leaves out the reasons. */
static bool fits_the_terminal(struct table *table)
{
    if (!terminal_is_live(stdout))
        return true;
    AUTO(text_table_free) struct text_table text = { 0 };
    fill_grid(table, 200, &text);
    return text_table_width(&text) <= terminal_size(stdout).columns;
}

/* Returns how many metrics it leaves out. */
static size_t choose_scored_columns(struct table *table, const char *step)
{
    struct metric metrics[MOST_METRICS];
    size_t count = find_metrics(table, step, metrics);
    size_t names = json_object_size(table->sheet.names[RESULT_COLUMNS_LAST]);
    add_score_columns(table, step);
    add_input_columns(table);
    size_t fixed = table->column_count;
    for (size_t shown = MIN(count, MOST_BESIDE_A_SCORE);; shown--) {
        drop_columns(table, fixed);
        add_metric_columns(table, metrics, shown);
        add_revision_column(table);
        if (shown == 0 || fits_the_terminal(table))
            return count - shown + (names - MIN(names, MOST_METRICS + 2));
    }
}

static size_t choose_unscored_columns(struct table *table)
{
    size_t names = json_object_size(table->sheet.names[RESULT_COLUMNS_LAST]);
    add_group_columns(table, RESULT_COLUMNS_LAST, MOST_METRICS);
    add_input_columns(table);
    add_revision_column(table);
    return names - MIN(names, MOST_METRICS);
}

static bool compares_tasks(const struct table *table)
{
    bool only_items_differ = field(table, "item") != RESULT_COLUMNS_NO_COLUMN &&
                             !table->sheet.names[RESULT_COLUMNS_PARAMS];
    return table->ranking->is_custom ||
           (!status_is_service(table->ranking->status) && !only_items_differ);
}

static void add_custom_note(struct buf *out, const struct ranking *ranking, const json_t *source)
{
    terminal_add(out, STYLE_PLAIN, "Ranked by %s, %s first", ranking->name,
                 ranking->maximize ? "highest" : "lowest");
    if (json_is_object(source)) {
        buf_adds(out, ", read from ");
        metric_source_add(out, source);
    }
    buf_addc(out, '\n');
}

int results_print_table(struct ranking *ranking, struct importance *importance, struct error *err)
{
    AUTO(table_free)
    struct table table = { ranking, importance, .sheet = { .format = describe_value } };
    AUTO_JSON json_t *origin = NULL;
    if (ranking_each_task(ranking, add_task, &table, err) < 0 ||
        (ranking->name && ranking_ask_source(ranking, &origin, err) < 0))
        return -1;
    if (compares_tasks(&table))
        rank_sort(table.ranks, table.rank_count);
    add_field_column(&table, "task");
    add_field_column(&table, "state");
    size_t unshown =
        ranking->name ? choose_scored_columns(&table, metric_source_step(origin, ranking->status))
                      : choose_unscored_columns(&table);

    AUTO(text_table_free) struct text_table rows = { 0 };
    AUTO(buf_free) struct buf text = { 0 };
    fill_grid(&table, SIZE_MAX, &rows);
    text_table_render(&rows, 0, 0, &text);
    buf_adds(&text, ranking->is_custom || unshown > 0 ? "\n" : "");
    if (ranking->is_custom)
        add_custom_note(&text, ranking, json_object_get(origin, "source"));
    if (unshown > 0)
        buf_addf(&text, "--json and --csv have %zu more metric%s.\n", unshown,
                 text_plural((int64_t)unshown));
    terminal_write(stdout, &text);
    return 0;
}
