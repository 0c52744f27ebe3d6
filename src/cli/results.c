#include <inttypes.h>
#include <math.h>

#include "cli/client.h"
#include "cli/columns.h"
#include "cli/commands.h"
#include "cli/describe.h"
#include "cli/mixture.h"
#include "cli/ranking.h"

/* The footer names only the parameters that stand out. */
#define FOOTER_NAMES 5
#define FOOTER_LEAST_SHARE 0.05

/* No one task has more names than this. */
#define MOST_METRIC_COLUMNS 64

struct json_rows {
    const char *separator;
    struct mixture *mixture;
};

static int print_json_task(void *context, json_t *task, struct error *err)
{
    (void)err;
    struct json_rows *rows = context;
    mixture_note(rows->mixture, task);
    json_object_del(task, "output");
    json_object_del(task, "checkpoint");
    AUTO_FREE char *text = json_format(task);
    printf("%s%s", rows->separator, text);
    rows->separator = ",\n ";
    return 0;
}

static int print_json(struct client *client, struct mixture *mixture, struct error *err)
{
    struct json_rows rows = { "[", mixture };
    if (client_each_task(client, PREPARE_TASK, print_json_task, &rows, err) < 0)
        return -1;
    puts(*rows.separator == '[' ? "[]" : "]");
    return 0;
}

static void add_shares(struct buf *out, const json_t *measured)
{
    const json_t *parameters = json_object_get(measured, "parameters");
    AUTO(grid_free) struct grid grid = { 0 };
    grid_start_row(&grid);
    grid_add(&grid, STYLE_DIM, "parameter");
    grid_add(&grid, STYLE_DIM, "share");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = json_array_get(parameters, i);
        grid_start_row(&grid);
        grid_add(&grid, STYLE_PLAIN, "%s", json_get_text(parameter, "name"));
        grid_add(&grid, STYLE_PLAIN, "%4.0f%%", 100 * json_get_real(parameter, "share"));
    }
    grid_render(&grid, 0, 0, out);
    buf_addf(out, "\nTogether they explain %.0f%% of how the %" PRId64 " trials rank.\n",
             100 * json_get_real(measured, "explained"), json_get_int(measured, "trials"));
}

static int print_importance(struct client *client, bool as_json, struct error *err)
{
    AUTO_JSON json_t *measured = NULL;
    if (ranking_ask_importance(client, &measured, err) < 0)
        return -1;
    if (!measured)
        return error_set(err, ERR_INVALID,
                         "--importance is for a sweep that has a `metric`, which %s is not",
                         client->name);
    if (as_json) {
        terminal_print_json(measured);
        return 0;
    }
    AUTO(buf_free) struct buf text = { 0 };
    const char *reason = json_get_text(measured, "reason");
    if (reason)
        buf_addf(&text, "There is no telling which parameters mattered: %s.\n", reason);
    else
        add_shares(&text, measured);
    terminal_write(stdout, &text);
    return 0;
}

static void print_footer(const struct importance *importance)
{
    AUTO_JSON json_t *measured = importance_measure(importance);
    AUTO(buf_free) struct buf text = { 0 };
    const json_t *parameters = json_object_get(measured, "parameters");
    for (size_t i = 0; i < MIN(json_array_size(parameters), FOOTER_NAMES); i++) {
        const json_t *parameter = json_array_get(parameters, i);
        double share = json_get_real(parameter, "share");
        if (share < FOOTER_LEAST_SHARE)
            break;
        buf_adds(&text, i == 0 ? "\nWhat mattered: " : ", ");
        terminal_add(&text, STYLE_PLAIN, "%s %.0f%%", json_get_text(parameter, "name"),
                     100 * share);
    }
    if (text.len > 0)
        buf_addc(&text, '\n');
    terminal_write(stdout, &text);
}

struct table {
    const struct columns *columns;
    const json_t *metric;
    struct importance *importance; /* or NULL */
    bool has_revisions;
    struct grid grid;
    struct rank *ranks;
    size_t len;
};

static void add_value_cell(struct grid *grid, const json_t *value)
{
    struct buf cell = { 0 };
    if (value)
        describe_value(&cell, value);
    grid_take(grid, &cell);
}

static void add_score_cell(struct grid *grid, const json_t *task)
{
    AUTO(buf_free) struct buf reached = { 0 };
    if (isnan(json_get_real(task, "reached"))) {
        add_value_cell(grid,
                       isnan(json_get_real(task, "value")) ? NULL : json_object_get(task, "value"));
        return;
    }
    describe_value(&reached, json_object_get(task, "reached"));
    grid_add(grid, STYLE_DIM, "(reached %s)", buf_str(&reached));
}

static void add_value_cells(struct grid *grid, json_t *names, const json_t *values)
{
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused)
        add_value_cell(grid, json_object_get(values, name));
}

static int add_table_task(void *context, json_t *task, struct error *err)
{
    (void)err;
    struct table *table = context;
    struct grid *grid = &table->grid;
    const char *state = json_get_text(task, "state");
    const char *reason = json_get_text(task, "reason");
    AUTO_JSON json_t *params = params_flatten(json_object_get(task, "params"));
    PUSH(table->ranks, table->len, ranking_place(table->metric, task, grid->row_count));
    if (table->importance)
        importance_add(table->importance, task);

    grid_start_row(grid);
    grid_add(grid, STYLE_PLAIN, "%" PRId64, json_get_int(task, "task"));
    grid_add(grid, describe_style(state), "%s", state);
    if (json_is_object(table->metric))
        add_score_cell(grid, task);
    else
        add_value_cells(grid, table->columns->metrics, json_object_get(task, "metrics"));
    if (table->columns->has_items) {
        struct buf cell = { 0 };
        describe_items(&cell, task);
        grid_take(grid, &cell);
    }
    add_value_cells(grid, table->columns->params, params);
    if (table->has_revisions)
        add_value_cell(grid,
                       json_get_int(task, "revision") ? json_object_get(task, "revision") : NULL);
    grid_add(grid, STYLE_DIM, "%s", reason ? reason : "");
    return 0;
}

static void add_name_cells(struct grid *grid, json_t *names)
{
    const char *name;
    json_t *unused;
    json_object_foreach (names, name, unused)
        grid_add(grid, STYLE_DIM, "%s", name);
}

static void print_ranked(const struct table *table)
{
    AUTO_FREE struct strlist *rows = xcalloc(table->grid.row_count, sizeof(struct strlist));
    rows[0] = table->grid.rows[0];
    for (size_t i = 0; i < table->len; i++)
        rows[i + 1] = table->grid.rows[table->ranks[i].row];
    AUTO(buf_free) struct buf text = { 0 };
    grid_render(&(struct grid){ rows, table->grid.row_count }, 0, 0, &text);
    terminal_write(stdout, &text);
}

/* Returns how many it leaves out. */
static size_t limit_metrics(struct columns *columns)
{
    size_t count = json_object_size(columns->metrics);
    const char *name;
    json_t *place;
    void *next;
    json_object_foreach_safe(columns->metrics, next, name, place)
    {
        if (json_integer_value(place) >= MOST_METRIC_COLUMNS)
            json_object_del(columns->metrics, name);
    }
    return count - json_object_size(columns->metrics);
}

static int print_table(struct client *client, struct columns *columns, struct error *err)
{
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    AUTO_JSON json_t *metric = json_incref(json_object_get(client_status(client), "metric"));
    AUTO(importance_free) struct importance *importance = ranking_importance(client_status(client));
    bool is_service = status_is_service(client_status(client));
    struct table table = { .columns = columns, .metric = metric, .importance = importance };
    table.has_revisions = json_get_int(client_status(client), "revision") > 1;
    size_t unshown = json_is_object(metric) ? 0 : limit_metrics(columns);
    grid_start_row(&table.grid);
    grid_add(&table.grid, STYLE_DIM, "task");
    grid_add(&table.grid, STYLE_DIM, "state");
    if (json_is_object(metric))
        grid_add(&table.grid, STYLE_BOLD, "%s", json_get_text(metric, "name"));
    else
        add_name_cells(&table.grid, columns->metrics);
    if (columns->has_items)
        grid_add(&table.grid, STYLE_DIM, "item");
    add_name_cells(&table.grid, columns->params);
    if (table.has_revisions)
        grid_add(&table.grid, STYLE_DIM, "revision");
    add_value_cell(&table.grid, NULL);

    int result = client_each_task(client, PREPARE_TASK, add_table_task, &table, err);
    bool compares = !is_service && (!columns->has_items || json_object_size(columns->params) > 0);
    if (compares)
        rank_sort(table.ranks, table.len);
    if (result == 0)
        print_ranked(&table);
    if (result == 0 && unshown > 0)
        printf("\n--json and --csv have %zu more metric%s.\n", unshown, unshown == 1 ? "" : "s");
    if (result == 0 && importance)
        print_footer(importance);
    grid_free(&table.grid);
    free(table.ranks);
    return result;
}

static int results(const struct options *options, struct error *err)
{
    AUTO(client_close) struct client *client = NULL;
    if (options->json && options->csv)
        return error_set(err, ERR_INVALID, "give either --json or --csv, not both");
    if (options->importance && options->csv)
        return error_set(err, ERR_INVALID, "--importance has no CSV; use --json");
    if (client_open(options, &client, err) < 0)
        return -1;
    if (options->importance)
        return print_importance(client, options->json, err);
    AUTO(columns_free) struct columns columns = { 0 };
    if (options->json ? print_json(client, &columns.mixture, err) < 0
                      : columns_find(client, &columns, err) < 0)
        return -1;
    bool is_table = !options->json && !options->csv;
    AUTO(buf_free) struct buf note = { 0 };
    if ((options->csv && columns_print_csv(client, &columns, err) < 0) ||
        (is_table && print_table(client, &columns, err) < 0) ||
        mixture_explain(&columns.mixture, client, &note, err) < 0)
        return -1;
    if (is_table && note.len > 0)
        putchar('\n');
    fflush(stdout);
    terminal_write(is_table ? stdout : stderr, &note);
    return 0;
}

const struct command results_command = {
    .name = "results",
    .args = "[RUN]",
    .most_args = 1,
    .summary = "list each task's parameters and value",
    .details = "Lists every task that has been made, best first. JSON and CSV are in task order,\n"
               "keep every digit, and add each metric's latest value. In CSV, text that a\n"
               "spreadsheet would take for a formula gets an apostrophe in front, and a batch's\n"
               "items are a JSON array.\n"
               "Under a sweep's table comes which parameters mattered, once its trials tell.\n"
               "Once a run has been updated, each row shows its revision, and a note says what\n"
               "differs if the results come from different code or commands. A task that failed\n"
               "or diverged shows the best value that it reached, which never ranks.\n",
    .options =
        (const struct option[]){
            CLI_JSON,
            CLI_FLAG(0, csv, "print CSV"),
            CLI_FLAG(0, importance, "show only how much each parameter mattered"),
            CLI_ON,
            CLI_END,
        },
    .run = results,
};
