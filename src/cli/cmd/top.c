#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/view/worker_table.h"
#include "client/client_queries.h"
#include "client/stored_status.h"
#include "term/redraw.h"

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
    struct stored_status_scan stored;
    struct strlist errors; /* since the last scan */
};

static void board_free(struct board *board)
{
    for (size_t i = 0; i < board->count; i++)
        client_close(board->clients[i]);
    free(board->clients);
    free(board->only);
    stored_status_scan_free(&board->stored);
    strlist_free(&board->errors);
}
DEFINE_AUTO_STRUCT(struct board, board_free)

static void add_if_going(void *context, struct run_handle *handle)
{
    struct board *board = context;
    AUTO(client_close) struct client *client = client_new(handle);
    AUTO(run_status_free) struct run_status stored = { 0 };
    struct error err;
    for (size_t i = 0; i < board->count; i++)
        if (text_equal(board->clients[i]->name, client->name))
            return;
    handle->patience = PATIENCE_NONE;
    handle->lets_rest = true;
    int is_stored = stored_status_scan_read(&board->stored, handle, &stored, &err);
    if (is_stored < 0)
        strlist_addf(&board->errors, "%s: %s", client->name, err.message);
    else if (!is_stored)
        PUSH(board->clients, board->count, STEAL(client));
}

static int scan(struct board *board, struct error *err)
{
    const struct top_options *options = board->options;
    stored_status_scan_free(&board->stored);
    strlist_free(&board->errors);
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

struct status_list {
    struct run_status *items;
    size_t len;
};

static void status_list_free(struct status_list *statuses)
{
    for (size_t i = 0; i < statuses->len; i++)
        run_status_free(&statuses->items[i]);
    free(statuses->items);
}
DEFINE_AUTO_STRUCT(struct status_list, status_list_free)

/* Returns the statuses of the runs that are going, and closes the clients of all others. */
static struct status_list ask_all(struct board *board)
{
    struct status_list statuses = { 0 };
    for (size_t i = 0; i < board->count; i++) {
        AUTO(client_close) struct client *client = board->clients[i];
        struct run_status status = { 0 };
        struct error err;
        if (client_get_status(client, &status, &err) < 0) {
            strlist_addf(&board->errors, "%s: %s", client->name, err.message);
        } else if (run_status_is_active(&status)) {
            board->clients[statuses.len] = STEAL(client);
            PUSH(statuses.items, statuses.len, status);
        } else {
            run_status_free(&status);
        }
    }
    board->count = statuses.len;
    return statuses;
}

static void print_json(const struct status_list *statuses)
{
    AUTO_JSON json_t *all = json_array();
    for (size_t i = 0; i < statuses->len; i++) {
        const struct run_status *status = &statuses->items[i];
        for (size_t j = 0; j < status->workers.len; j++) {
            json_t *entry = json_pack("{so so}", "run", json_text(status->name), "profile",
                                      json_text(status->profile));
            json_object_update(entry, status->workers.items[j].json);
            json_array_append_new(all, entry);
        }
    }
    terminal_print_json(all);
}

static void add_rows(struct text_table *table, struct worker_table_columns columns,
                     const struct run_status *status)
{
    const char *profile = status->profile;
    for (size_t i = 0; i < status->workers.len; i++) {
        text_table_start_row(table);
        text_table_add(table, STYLE_BOLD, "%s", status->name);
        worker_table_add_cells(table, columns, status, &status->workers.items[i]);
        text_table_add(table, STYLE_PLAIN, "%s", profile);
    }
}

static void add_notes(struct text_table *table, const struct run_status *status)
{
    const char *name = status->name;
    const char *waiting = status->waiting;
    if (status->workers.len == 0)
        text_table_add_note(table, STYLE_BOLD, name,
                            waiting ? waiting : "it has no workers just now");
    for (size_t i = 0; i < status->warnings.len; i++)
        text_table_add_note(table, STYLE_YELLOW, name, status->warnings.items[i]);
}

/* `width` is as for text_table_render(). */
static void add_table(struct buf *out, const struct status_list *statuses, size_t width)
{
    AUTO(text_table_free) struct text_table table = { 0 };
    AUTO(text_table_free) struct text_table notes = { 0 };
    struct worker_table_columns columns = { 0 };
    for (size_t i = 0; i < statuses->len; i++)
        worker_table_extend_columns(&columns, &statuses->items[i]);
    text_table_start_row(&table);
    text_table_add(&table, STYLE_DIM, "RUN");
    worker_table_add_headings(&table, columns);
    text_table_add(&table, STYLE_DIM, "ON");
    for (size_t i = 0; i < statuses->len; i++) {
        add_rows(&table, columns, &statuses->items[i]);
        add_notes(&notes, &statuses->items[i]);
    }
    if (table.row_count > 1)
        text_table_render(&table, 0, width, out);
    text_table_render(&notes, 0, width, out);
}

static void add_idleness(struct buf *out, const struct board *board)
{
    if (board->count > 0 || board->errors.len > 0)
        return;
    terminal_add(out, STYLE_PLAIN, "%s is %sgoing.", board->only ? board->only : "No run",
                 board->only ? "not " : "");
    buf_addc(out, '\n');
}

static int print_once(struct board *board, struct error *err)
{
    if (scan(board, err) < 0)
        return -1;
    AUTO(status_list_free) struct status_list statuses = ask_all(board);
    AUTO(buf_free) struct buf table = { 0 };
    AUTO(buf_free) struct buf remark = { 0 };
    terminal_warn_all(&board->errors);
    if (board->options->json) {
        print_json(&statuses);
    } else {
        add_table(&table, &statuses, 0);
        add_idleness(&remark, board);
    }
    terminal_write(stdout, &table);
    terminal_write(stderr, &remark);
    return board->stored.unreachable.len > 0 ? EXIT_FAILED : 0;
}

static void draw(struct board *board, struct redraw *redraw)
{
    AUTO(status_list_free) struct status_list statuses = ask_all(board);
    AUTO(buf_free) struct buf block = { 0 };
    AUTO(text_table_free) struct text_table errors = { 0 };
    size_t width = terminal_size(stdout).columns - 1;
    add_table(&block, &statuses, width);
    add_idleness(&block, board);
    for (size_t i = 0; i < board->errors.len; i++)
        text_table_add_note(&errors, STYLE_YELLOW, "warning", board->errors.items[i]);
    text_table_render(&errors, 0, width, &block);
    redraw_block(redraw, stdout, &(struct buf){ 0 }, &block);
}

/* It changes nothing on the terminal or in a run, so Ctrl-C can simply end it. */
static int refresh_for_ever(struct board *board, struct error *err)
{
    struct redraw redraw = { 0 };
    for (int64_t scan_at_ms = 0;; clock_sleep_ms(REFRESH_MS)) {
        int64_t began_ms = clock_steady_ms();
        if (began_ms >= scan_at_ms) {
            if (scan(board, err) < 0)
                return -1;
            scan_at_ms = began_ms + SCAN_SHARE * (clock_steady_ms() - began_ms);
        }
        draw(board, &redraw);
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
