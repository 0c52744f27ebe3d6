#include "cli/columns.h"

#include "cli/csv.h"
#include "cli/describe.h"

static const char *const leading_columns[] = { "task", "state", "attempts", "value" };

static int note_columns(void *context, json_t *task, struct error *err)
{
    (void)err;
    struct columns *columns = context;
    AUTO_JSON json_t *params = params_flatten(json_object_get(task, "params"));
    columns->has_items |=
        json_get_text(task, "item") || json_is_array(json_object_get(task, "items"));
    json_object_update_missing(columns->params, params);
    json_object_update_missing(columns->metrics, json_object_get(task, "metrics"));
    return 0;
}

int columns_find(struct client *client, struct columns *columns, struct error *err)
{
    *columns = (struct columns){ .params = json_object(), .metrics = json_object() };
    return client_each_task(client, PREPARE_TASK, note_columns, columns, err);
}

/* A name that a column before it has too gets the prefix. */
static void add_csv_names(struct buf *line, json_t *names, const char *prefix, json_t *taken)
{
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused) {
        AUTO_JSON json_t *heading =
            json_sprintf("%s%s", json_object_get(taken, name) ? prefix : "", name);
        json_object_set_new(taken, name, json_true());
        buf_addc(line, ',');
        csv_add_field(line, heading);
    }
}

static void add_csv_values(struct buf *line, json_t *names, const json_t *values)
{
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused) {
        buf_addc(line, ',');
        csv_add_field(line, json_object_get(values, name));
    }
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
    buf_addc(&line, ',');
    csv_add_field(&line, json_object_get(task, "reason"));
    puts(line.data);
    return 0;
}

int columns_print_csv(struct client *client, struct columns *columns, struct error *err)
{
    AUTO(buf_free) struct buf line = { 0 };
    AUTO_JSON json_t *taken = json_pack("{sb}", "reason", true);
    for (size_t i = 0; i < ARRAY_LEN(leading_columns); i++) {
        buf_addf(&line, "%s%s", i ? "," : "", leading_columns[i]);
        json_object_set_new(taken, leading_columns[i], json_true());
    }
    if (columns->has_items) {
        buf_adds(&line, ",item");
        json_object_set_new(taken, "item", json_true());
    }
    add_csv_names(&line, columns->params, "params.", taken);
    add_csv_names(&line, columns->metrics, "metrics.", taken);
    printf("%s,reason\n", line.data);
    return client_each_task(client, PREPARE_TASK, print_csv_task, columns, err);
}

void columns_free(struct columns *columns)
{
    json_decref(columns->params);
    json_decref(columns->metrics);
}
