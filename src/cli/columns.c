#include "cli/columns.h"

#include <string.h>

#include "cli/csv.h"
#include "cli/describe.h"

static const char *const leading_columns[] = { "task", "state", "attempts", "value" };
static const char *const trailing_columns[] = { "reason", "revision", "reached" };

static void note_names(json_t *names, json_t *values)
{
    const char *name;
    json_t *unused;
    json_object_foreach (values, name, unused)
        if (!json_object_get(names, name))
            json_object_set_new(names, name, json_integer((json_int_t)json_object_size(names)));
}

static int note_columns(void *context, json_t *task, struct error *err)
{
    (void)err;
    struct columns *columns = context;
    AUTO_JSON json_t *params = params_flatten(json_object_get(task, "params"));
    columns->has_items |=
        json_get_text(task, "item") || json_is_array(json_object_get(task, "items"));
    mixture_note(&columns->mixture, task);
    note_names(columns->params, params);
    note_names(columns->metrics, json_object_get(task, "metrics"));
    return 0;
}

int columns_find(struct client *client, struct columns *columns, struct error *err)
{
    *columns = (struct columns){ .params = json_object(), .metrics = json_object() };
    return client_each_task(client, PREPARE_TASK, note_columns, columns, err);
}

/* A name that a column before it has too gets the prefix. */
static void add_csv_name(struct buf *line, const char *name, const char *prefix, json_t *taken)
{
    AUTO_JSON json_t *heading =
        json_sprintf("%s%s", json_object_get(taken, name) ? prefix : "", name);
    json_object_set_new(taken, name, json_true());
    buf_adds(line, line->len ? "," : "");
    csv_add_field(line, heading);
}

static void add_csv_names(struct buf *line, json_t *names, const char *prefix, json_t *taken)
{
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused)
        add_csv_name(line, name, prefix, taken);
}

struct cell {
    size_t column;
    const json_t *value;
};

static int compare_cells(const void *a, const void *b)
{
    size_t first = ((const struct cell *)a)->column;
    size_t second = ((const struct cell *)b)->column;
    return (first > second) - (first < second);
}

static void add_commas(struct buf *line, size_t count)
{
    memset(buf_reserve(line, count), ',', count);
    buf_set_len(line, line->len + count);
}

/* A task may have few of the run's names, so only its own are looked up. */
static void add_csv_values(struct buf *line, const json_t *names, json_t *values)
{
    AUTO_FREE struct cell *cells = xcalloc(json_object_size(values) + 1, sizeof(*cells));
    size_t len = 0;
    const char *name;
    json_t *value;
    json_object_foreach (values, name, value)
        if (json_object_get(names, name))
            cells[len++] = (struct cell){ (size_t)json_get_int(names, name), value };
    qsort(cells, len, sizeof(*cells), compare_cells);
    size_t begun = 0;
    for (size_t i = 0; i < len; i++) {
        add_commas(line, cells[i].column + 1 - begun);
        csv_add_field(line, cells[i].value);
        begun = cells[i].column + 1;
    }
    add_commas(line, json_object_size(names) - begun);
}

static int print_csv_task(void *context, json_t *task, struct error *err)
{
    (void)err;
    const struct columns *columns = context;
    AUTO(buf_free) struct buf line = { 0 };
    AUTO_JSON json_t *params = params_flatten(json_object_get(task, "params"));
    for (size_t i = 0; i < ARRAY_LEN(leading_columns); i++) {
        buf_adds(&line, i ? "," : "");
        csv_add_field(&line, json_object_get(task, leading_columns[i]));
    }
    if (columns->has_items) {
        buf_addc(&line, ',');
        csv_add_field(&line, json_object_get(task, json_get_text(task, "item") ? "item" : "items"));
    }
    add_csv_values(&line, columns->params, params);
    add_csv_values(&line, columns->metrics, json_object_get(task, "metrics"));
    for (size_t i = 0; i < ARRAY_LEN(trailing_columns); i++) {
        buf_addc(&line, ',');
        csv_add_field(&line, json_object_get(task, trailing_columns[i]));
    }
    puts(line.data);
    return 0;
}

int columns_print_csv(struct client *client, struct columns *columns, struct error *err)
{
    AUTO(buf_free) struct buf line = { 0 };
    AUTO_JSON json_t *taken = json_pack("{sb}", "reason", true);
    for (size_t i = 0; i < ARRAY_LEN(leading_columns); i++)
        add_csv_name(&line, leading_columns[i], "", taken);
    if (columns->has_items)
        add_csv_name(&line, "item", "", taken);
    add_csv_names(&line, columns->params, "params.", taken);
    add_csv_names(&line, columns->metrics, "metrics.", taken);
    json_object_del(taken, "reason");
    for (size_t i = 0; i < ARRAY_LEN(trailing_columns); i++)
        add_csv_name(&line, trailing_columns[i], "task.", taken);
    puts(line.data);
    return client_each_task(client, PREPARE_TASK, print_csv_task, columns, err);
}

void columns_free(struct columns *columns)
{
    json_decref(columns->params);
    json_decref(columns->metrics);
    mixture_free(&columns->mixture);
}
