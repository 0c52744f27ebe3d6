#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/view/task_text.h"
#include "cli/view/live_view.h"
#include "cli/view/worker_table.h"
#include "client/client.h"
#include "client/stored_status.h"

#define REFRESH_MS SECOND_MS

/* Looking for runs can cost a login for each, so it gets at most this share of the time. */
#define SCAN_SHARE 10

struct top_options {
    const char *on;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", top_options, on, "show the runs there, whoever started them"),
    CLI_JSON(top_options),
    CLI_END,
};

/* The runs that are going. Each keeps its connection from one refresh to the next. */
struct board {
    const struct top_options *options;
    const char *run; /* the argument, or NULL */
    char *only;      /* the fixed name of the one run to show, or NULL */
    struct client **clients;
    size_t count;
    struct summary_cache summaries;
    struct strlist troubles; /* since the last scan */
};

static void board_free(struct board *board)
{
    for (size_t i = 0; i < board->count; i++)
        client_close(board->clients[i]);
    free(board->clients);
    free(board->only);
    summary_cache_free(&board->summaries);
    strlist_free(&board->troubles);
}
DEFINE_AUTO_STRUCT(struct board, board_free)

static void add_if_going(void *context, struct run_handle *handle)
{
    struct board *board = context;
    AUTO(client_close) struct client *client = client_new(handle);
    AUTO_JSON json_t *rested = NULL;
    struct error err;
    for (size_t i = 0; i < board->count; i++)
        if (text_equal(board->clients[i]->name, client->name))
            return;
    handle->patience = PATIENCE_NONE;
    handle->lets_rest = true;
    if (summary_cache_read_rested(&board->summaries, handle, &rested, &err) < 0)
        strlist_addf(&board->troubles, "%s: %s", client->name, err.message);
    else if (!rested)
        PUSH(board->clients, board->count, STEAL(client));
}

static int scan(struct board *board, struct error *err)
{
    const struct top_options *options = board->options;
    summary_cache_free(&board->summaries);
    strlist_free(&board->troubles);
    if (!board->run)
        return run_handle_each(options->on, add_if_going, board, err);
    struct run_handle *handle;
    struct run_query query = { board->only ? board->only : board->run, options->on,
                               .match = board->only ? MATCH_EXACT : MATCH_NEWEST };
    if (run_handle_resolve(&query, &handle, err) < 0)
        return -1;
    xstrset(&board->only, handle->name);
    add_if_going(board, handle);
    return 0;
}

/* Gives a new array of statuses, and lets go of the runs that are no longer going. */
static json_t *ask_all(struct board *board)
{
    json_t *statuses = json_array();
    size_t kept = 0;
    for (size_t i = 0; i < board->count; i++) {
        AUTO(client_close) struct client *client = board->clients[i];
        struct error err;
        if (client_call(client, "status", NULL, &err) < 0) {
            strlist_addf(&board->troubles, "%s: %s", client->name, err.message);
        } else if (status_is_active(client_status(client))) {
            json_array_append(statuses, (json_t *)client_status(client));
            board->clients[kept++] = STEAL(client);
        }
    }
    board->count = kept;
    return statuses;
}

static void print_json(const json_t *statuses)
{
    AUTO_JSON json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        const json_t *workers = json_object_get(status, "workers");
        for (size_t j = 0; j < json_array_size(workers); j++) {
            json_t *entry = json_pack("{sO sO}", "run", json_object_get(status, "name"), "profile",
                                      json_object_get(status, "profile"));
            json_object_update(entry, json_array_get(workers, j));
            json_array_append_new(all, entry);
        }
    }
    terminal_print_json(all);
}

static void add_rows(struct text_table *table, struct worker_columns columns, const json_t *status)
{
    const json_t *workers = json_object_get(status, "workers");
    const char *profile = json_get_text(status, "profile");
    for (size_t i = 0; i < json_array_size(workers); i++) {
        text_table_start_row(table);
        text_table_add(table, STYLE_BOLD, "%s", json_get_text(status, "name"));
        workers_add_cells(table, columns, status, json_array_get(workers, i));
        text_table_add(table, STYLE_PLAIN, "%s", profile);
    }
}

static void add_notes(struct text_table *table, const json_t *status)
{
    const char *name = json_get_text(status, "name");
    const char *waiting = json_get_text(status, "waiting");
    const json_t *warnings = json_object_get(status, "warnings");
    if (json_array_size(json_object_get(status, "workers")) == 0)
        text_table_add_note(table, STYLE_BOLD, name,
                            waiting ? waiting : "it has no workers just now");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        text_table_add_note(table, STYLE_YELLOW, name,
                            json_string_value(json_array_get(warnings, i)));
}

/* `width` is as for text_table_render(). */
static void add_table(struct buf *out, const json_t *statuses, size_t width)
{
    AUTO(text_table_free) struct text_table table = { 0 };
    AUTO(text_table_free) struct text_table notes = { 0 };
    struct worker_columns columns = { 0 };
    for (size_t i = 0; i < json_array_size(statuses); i++)
        workers_widen(&columns, json_array_get(statuses, i));
    text_table_start_row(&table);
    text_table_add(&table, STYLE_DIM, "RUN");
    workers_add_headings(&table, columns);
    text_table_add(&table, STYLE_DIM, "ON");
    for (size_t i = 0; i < json_array_size(statuses); i++) {
        add_rows(&table, columns, json_array_get(statuses, i));
        add_notes(&notes, json_array_get(statuses, i));
    }
    if (table.row_count > 1)
        text_table_render(&table, 0, width, out);
    text_table_render(&notes, 0, width, out);
}

static void add_idleness(struct buf *out, const struct board *board)
{
    if (board->count > 0 || board->troubles.len > 0)
        return;
    terminal_add(out, STYLE_PLAIN, "%s is %sgoing.", board->only ? board->only : "No run",
                 board->only ? "not " : "");
    buf_addc(out, '\n');
}

static int print_once(struct board *board, struct error *err)
{
    if (scan(board, err) < 0)
        return -1;
    AUTO_JSON json_t *statuses = ask_all(board);
    AUTO(buf_free) struct buf table = { 0 };
    AUTO(buf_free) struct buf remark = { 0 };
    terminal_warn_all(&board->troubles);
    if (board->options->json) {
        print_json(statuses);
    } else {
        add_table(&table, statuses, 0);
        add_idleness(&remark, board);
    }
    terminal_write(stdout, &table);
    terminal_write(stderr, &remark);
    return board->summaries.shut_gates.len > 0 ? EXIT_FAILED : 0;
}

static void draw(struct board *board, struct live *live)
{
    AUTO_JSON json_t *statuses = ask_all(board);
    AUTO(buf_free) struct buf block = { 0 };
    AUTO(text_table_free) struct text_table troubles = { 0 };
    size_t width = terminal_size(stdout).columns - 1;
    add_table(&block, statuses, width);
    add_idleness(&block, board);
    for (size_t i = 0; i < board->troubles.len; i++)
        text_table_add_note(&troubles, STYLE_YELLOW, "warning", board->troubles.items[i]);
    text_table_render(&troubles, 0, width, &block);
    live_replace(live, stdout, &(struct buf){ 0 }, &block);
}

/* It changes nothing on the terminal or in a run, so Ctrl-C can simply end it. */
static int refresh_for_ever(struct board *board, struct error *err)
{
    struct live live = { 0 };
    for (int64_t scan_at_ms = 0;; clock_sleep_ms(REFRESH_MS)) {
        int64_t began_ms = clock_steady_ms();
        if (began_ms >= scan_at_ms) {
            if (scan(board, err) < 0)
                return -1;
            scan_at_ms = began_ms + SCAN_SHARE * (clock_steady_ms() - began_ms);
        }
        draw(board, &live);
    }
}

static int top(const struct command_line *line, struct error *err)
{
    const struct top_options *options = line->options;
    AUTO(board_free) struct board board = { .options = options, .run = command_line_arg(line, 0) };
    return options->json || !terminal_is_live(stdout) ? print_once(&board, err)
                                                      : refresh_for_ever(&board, err);
}

const struct command top_command = {
    .name = "top",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "show what each worker is using",
    .details = "Shows the GPU use, GPU memory, CPU (in cores) and memory of every worker of every\n"
               "run that is going, here and on clusters. On a terminal it refreshes until Ctrl-C;\n"
               "otherwise it prints once. It wakes no run that is at rest.\n",
    .options = option_table,
    .options_size = sizeof(struct top_options),
    .run = top,
};
