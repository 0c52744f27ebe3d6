#include "cli/view/results_csv.h"

#include "client/results/flat_params.h"
#include "client/results/result_cell_store.h"
#include "term/csv_writer.h"

static void add_text(struct result_columns *results, enum task_column column, const char *text)
{
    struct buf field = { 0 };
    if (text)
        csv_add_text(&field, text);
    result_columns_take_text(results, column, &field);
}

static void add_repeats(struct result_columns *results, const struct task_row *row)
{
    if (row->trial)
        result_columns_add_int(results, COLUMN_TRIAL, row->trial);
    if (!row->repeats)
        return;
    AUTO_JSON json_t *tasks = json_array();
    for (size_t i = 0; i < json_array_size(row->repeats); i++)
        json_array_append_new(tasks, json_integer(task_row_repeat(row, i).task));
    result_columns_add(results, COLUMN_TASKS, tasks);
    result_columns_add_int(results, COLUMN_REPEATS, task_row_count_succeeded(row));
    result_columns_add_real(results, COLUMN_STD, row->std);
}

static void add_task(void *context, const struct task_row *row)
{
    struct result_columns *results = context;
    AUTO_JSON json_t *params = flat_params_new(row->inputs.params);
    result_columns_start_row(results);
    result_columns_add_int(results, COLUMN_TASK, row->task);
    add_text(results, COLUMN_STATE, row->state_name);
    result_columns_add_int(results, COLUMN_ATTEMPTS, row->attempts);
    result_columns_add_real(results, COLUMN_VALUE, row->value);
    add_repeats(results, row);
    add_text(results, COLUMN_REASON, row->reason);
    add_text(results, COLUMN_ADDED, row->added == OPTIONAL_TRUE ? "true" : NULL);
    if (row->revision)
        result_columns_add_int(results, COLUMN_REVISION, row->revision);
    result_columns_add_real(results, COLUMN_REACHED, row->reached);
    result_columns_add_step(results, COLUMN_BEST_STEP, row->best_step);
    result_columns_add_step(results, COLUMN_LAST_STEP, row->last_step);
    result_columns_add_real(results, COLUMN_LAST_VALUE, row->last_value);
    AUTO_JSON json_t *items =
        row->inputs.item ? json_text(row->inputs.item) : json_incref(row->inputs.items);
    if (items)
        result_columns_add(results, COLUMN_ITEM, items);
    result_columns_add_group(results, GROUP_PARAMS, params);
    result_columns_add_group(results, GROUP_LAST, row->metrics);
    result_columns_add_group(results, GROUP_AT_BEST, row->at_best);
    result_columns_add_group(results, GROUP_MEASURES, row->measures);
    if (row->on_front != OPTIONAL_NULL)
        add_text(results, COLUMN_ON_FRONT, row->on_front == OPTIONAL_TRUE ? "true" : "false");
    add_text(results, COLUMN_EXCLUDED, row->excluded);
}

struct header {
    const struct result_columns *results;
    struct buf line;
    json_t *names; /* the set of those that have been used */
    size_t *columns;
    size_t len;
};

static void header_free(struct header *header)
{
    buf_free(&header->line);
    json_decref(header->names);
    free(header->columns);
}
DEFINE_AUTO_STRUCT(struct header, header_free)

/* The heading gets the prefix only if an earlier column has the same name. */
static void add_heading(struct header *header, const char *name, const char *prefix, size_t column)
{
    AUTO_FREE char *heading =
        xasprintf("%s%s", json_object_get(header->names, name) ? prefix : "", name);
    json_object_set_new(header->names, name, json_true());
    buf_adds(&header->line, header->len ? "," : "");
    csv_add_text(&header->line, heading);
    PUSH(header->columns, header->len, column);
}

static void add_task_heading(struct header *header, const char *name, enum task_column column)
{
    add_heading(header, name, "task.", column);
}

static void add_group_headings(struct header *header, enum column_group group, const char *label,
                               const char *prefix)
{
    const char *name;
    json_t *column;
    json_object_foreach (header->results->groups[group], name, column) {
        AUTO_FREE char *labelled = xasprintf("%s%s", label, name);
        add_heading(header, labelled, prefix, (size_t)json_integer_value(column));
    }
}

static void add_headings(struct header *header, const struct ranking *ranking)
{
    /* The task's own "reason" keeps that heading, though a parameter of that name comes first. */
    json_object_set_new(header->names, "reason", json_true());
    add_task_heading(header, "task", COLUMN_TASK);
    add_task_heading(header, "state", COLUMN_STATE);
    add_task_heading(header, "attempts", COLUMN_ATTEMPTS);
    add_task_heading(header, "value", COLUMN_VALUE);
    if (header->results->is_used[COLUMN_TASKS]) {
        add_task_heading(header, "std", COLUMN_STD);
        add_task_heading(header, "repeats", COLUMN_REPEATS);
        add_task_heading(header, "tasks", COLUMN_TASKS);
    }
    if (header->results->is_used[COLUMN_TRIAL])
        add_task_heading(header, "trial", COLUMN_TRIAL);
    if (header->results->is_used[COLUMN_ITEM])
        add_task_heading(header, "item", COLUMN_ITEM);
    add_group_headings(header, GROUP_PARAMS, "", "params.");
    add_group_headings(header, GROUP_LAST, "", "metrics.");
    json_object_del(header->names, "reason");
    add_task_heading(header, "reason", COLUMN_REASON);
    add_task_heading(header, "revision", COLUMN_REVISION);
    add_task_heading(header, "reached", COLUMN_REACHED);
    if (header->results->is_used[COLUMN_ADDED])
        add_task_heading(header, "added", COLUMN_ADDED);
    if (!ranking->name)
        return;
    add_task_heading(header, "best_step", COLUMN_BEST_STEP);
    add_group_headings(header, GROUP_AT_BEST, "at_best.", "task.");
    add_task_heading(header, "last_step", COLUMN_LAST_STEP);
    add_task_heading(header, "last_value", COLUMN_LAST_VALUE);
    add_group_headings(header, GROUP_LAST, "last.", "task.");
    if (ranking->status.front.present)
        add_task_heading(header, "on_front", COLUMN_ON_FRONT);
    if (ranking->status.require.present)
        add_task_heading(header, "excluded", COLUMN_EXCLUDED);
    add_group_headings(header, GROUP_MEASURES, "measures.", "task.");
}

int results_csv_print(struct ranking *ranking, struct error *err)
{
    AUTO(result_columns_free) struct result_columns results = { .format = csv_add_field };
    if (ranking_each_task(ranking, add_task, &results, err) < 0)
        return -1;
    AUTO(header_free) struct header header = { &results, .names = json_object() };
    add_headings(&header, ranking);
    puts(header.line.data);
    for (size_t row = 0; row < results.row_count; row++) {
        AUTO(buf_free) struct buf line = { 0 };
        result_columns_select(&results, row);
        for (size_t i = 0; i < header.len; i++) {
            result_columns_format(&results, header.columns[i], &line);
            buf_addc(&line, i + 1 < header.len ? ',' : '\n');
        }
        fputs(buf_str(&line), stdout);
    }
    return 0;
}
