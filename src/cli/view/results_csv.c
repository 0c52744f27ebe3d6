#include "cli/view/results_csv.h"

#include "cli/view/task_text.h"
#include "client/results/result_columns.h"
#include "term/csv_writer.h"

static const char *const leading_fields[] = { "task", "state", "attempts", "value" };
static const char *const trailing_fields[] = { "reason", "revision", "reached" };
static const char *const step_fields[] = { "best_step", "last_step", "last_value" };

static void add_fields(struct result_columns *sheet, const json_t *task, const char *const *names,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *value = json_object_get(task, names[i]);
        result_columns_add(sheet, RESULT_COLUMNS_TASK, names[i],
                           json_is_null(value) ? NULL : value);
    }
}

static int add_task(void *context, json_t *task, struct error *err)
{
    (void)err;
    struct result_columns *sheet = context;
    AUTO_JSON json_t *params = params_flatten(json_object_get(task, "params"));
    const json_t *items = json_object_get(task, json_get_text(task, "item") ? "item" : "items");
    result_columns_start_row(sheet);
    add_fields(sheet, task, leading_fields, ARRAY_LEN(leading_fields));
    add_fields(sheet, task, trailing_fields, ARRAY_LEN(trailing_fields));
    add_fields(sheet, task, step_fields, ARRAY_LEN(step_fields));
    result_columns_add(sheet, RESULT_COLUMNS_TASK, "item", json_is_null(items) ? NULL : items);
    result_columns_add_all(sheet, RESULT_COLUMNS_PARAMS, params);
    result_columns_add_all(sheet, RESULT_COLUMNS_LAST, json_object_get(task, "metrics"));
    result_columns_add_all(sheet, RESULT_COLUMNS_AT_BEST, json_object_get(task, "at_best"));
    return 0;
}

struct header {
    const struct result_columns *sheet;
    struct buf line;
    json_t *taken;
    size_t *columns;
    size_t len;
};

static void header_free(struct header *header)
{
    buf_free(&header->line);
    json_decref(header->taken);
    free(header->columns);
}
DEFINE_AUTO_STRUCT(struct header, header_free)

/* A name that a column before it has too gets the prefix. */
static void add_heading(struct header *header, const char *name, const char *prefix, size_t column)
{
    AUTO_JSON json_t *heading =
        json_sprintf("%s%s", json_object_get(header->taken, name) ? prefix : "", name);
    json_object_set_new(header->taken, name, json_true());
    buf_adds(&header->line, header->len ? "," : "");
    csv_add_field(&header->line, heading);
    PUSH(header->columns, header->len, column);
}

static void add_field_heading(struct header *header, const char *name)
{
    add_heading(header, name, "task.",
                result_columns_column(header->sheet, RESULT_COLUMNS_TASK, name));
}

static void add_group(struct header *header, enum result_columns_group group, const char *label,
                      const char *prefix)
{
    const char *name;
    json_t *column;
    json_object_foreach (header->sheet->names[group], name, column) {
        AUTO_FREE char *labelled = xasprintf("%s%s", label, name);
        add_heading(header, labelled, prefix, (size_t)json_integer_value(column));
    }
}

static void add_headings(struct header *header, bool has_metric)
{
    json_object_set_new(header->taken, "reason", json_true());
    for (size_t i = 0; i < ARRAY_LEN(leading_fields); i++)
        add_field_heading(header, leading_fields[i]);
    if (result_columns_column(header->sheet, RESULT_COLUMNS_TASK, "item") !=
        RESULT_COLUMNS_NO_COLUMN)
        add_field_heading(header, "item");
    add_group(header, RESULT_COLUMNS_PARAMS, "", "params.");
    add_group(header, RESULT_COLUMNS_LAST, "", "metrics.");
    json_object_del(header->taken, "reason");
    for (size_t i = 0; i < ARRAY_LEN(trailing_fields); i++)
        add_field_heading(header, trailing_fields[i]);
    if (!has_metric)
        return;
    add_field_heading(header, "best_step");
    add_group(header, RESULT_COLUMNS_AT_BEST, "at_best.", "task.");
    add_field_heading(header, "last_step");
    add_field_heading(header, "last_value");
    add_group(header, RESULT_COLUMNS_LAST, "last.", "task.");
}

int results_print_csv(struct ranking *ranking, struct error *err)
{
    AUTO(result_columns_free) struct result_columns sheet = { .format = csv_add_field };
    if (ranking_each_task(ranking, add_task, &sheet, err) < 0)
        return -1;
    AUTO(header_free) struct header header = { &sheet, .taken = json_object() };
    add_headings(&header, ranking->name != NULL);
    puts(header.line.data);
    for (size_t row = 0; row < sheet.row_count; row++) {
        AUTO(buf_free) struct buf line = { 0 };
        result_columns_select(&sheet, row);
        for (size_t i = 0; i < header.len; i++) {
            result_columns_format(&sheet, header.columns[i], &line);
            buf_addc(&line, i + 1 < header.len ? ',' : '\n');
        }
        fputs(buf_str(&line), stdout);
    }
    return 0;
}
