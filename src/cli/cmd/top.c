#include <math.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/view/stall_text.h"
#include "cli/view/worker_table.h"
#include "client/active_runs.h"
#include "term/redraw.h"

#define REFRESH_MS SECOND_MS

/* A scan can cost a cluster login for each run, so scans get a tenth of the time at most. */
#define SCAN_SHARE 10

struct top_options {
    const char *on;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", top_options, on,
             "show all runs on this profile, whoever started them"),
    CLI_JSON(top_options),
    CLI_END,
};

static json_t *list_stalled(const struct run_status *status, const struct worker_status *worker)
{
    json_t *tasks = json_array();
    int64_t leader = worker->id - (worker->rank == NULL_INT ? 0 : worker->rank);
    for (size_t i = 0; i < status->running.len; i++) {
        const struct running_task *task = &status->running.items[i];
        if (task->worker == leader && !isnan(task->stalled_seconds))
            json_array_append_new(tasks, json_integer(task->task));
    }
    return tasks;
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
            json_object_set_new(entry, "stalled", list_stalled(status, &status->workers.items[j]));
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
    if (status->service.sleep == SLEEP_STATUS_ASLEEP)
        text_table_add_note(table, STYLE_BOLD, name, "asleep, until a connection comes");
    else if (status->service.sleep == SLEEP_STATUS_WAKING)
        text_table_add_note(table, STYLE_BOLD, name, "waking");
    else if (status->workers.len == 0)
        text_table_add_note(table, STYLE_BOLD, name,
                            waiting ? waiting : "it has no workers just now");
    for (size_t i = 0; i < status->warnings.len; i++)
        text_table_add_note(table, STYLE_YELLOW, name, status->warnings.items[i]);
    stall_text_add_notes(table, name, status);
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

static void add_idle_note(struct buf *out, const struct active_runs *runs)
{
    if (runs->count > 0 || runs->errors.len > 0)
        return;
    terminal_add(out, STYLE_PLAIN, "%s is %sgoing.",
                 runs->resolved_name ? runs->resolved_name : "No run",
                 runs->resolved_name ? "not " : "");
    buf_addc(out, '\n');
}

static int print_once(struct active_runs *runs, bool as_json, struct error *err)
{
    if (active_runs_scan(runs, err) < 0)
        return -1;
    AUTO(status_list_free) struct status_list statuses = active_runs_poll(runs);
    AUTO(buf_free) struct buf table = { 0 };
    AUTO(buf_free) struct buf note = { 0 };
    terminal_warn_all(&runs->errors);
    if (as_json) {
        print_json(&statuses);
    } else {
        add_table(&table, &statuses, 0);
        add_idle_note(&note, runs);
    }
    terminal_write(stdout, &table);
    terminal_write(stderr, &note);
    return runs->stored.unreachable.len > 0 ? EXIT_FAILED : 0;
}

static void draw(struct active_runs *runs, struct redraw *redraw)
{
    AUTO(status_list_free) struct status_list statuses = active_runs_poll(runs);
    AUTO(buf_free) struct buf block = { 0 };
    AUTO(text_table_free) struct text_table errors = { 0 };
    size_t width = terminal_size(stdout).columns - 1;
    add_table(&block, &statuses, width);
    add_idle_note(&block, runs);
    for (size_t i = 0; i < runs->errors.len; i++)
        text_table_add_note(&errors, STYLE_YELLOW, "warning", runs->errors.items[i]);
    text_table_render(&errors, 0, width, &block);
    redraw_block(redraw, stdout, &(struct buf){ 0 }, &block);
}

/* This changes no terminal setting and no run, so Ctrl-C needs no handler. */
static int refresh_forever(struct active_runs *runs, struct error *err)
{
    struct redraw redraw = { 0 };
    for (int64_t scan_at_ms = 0;; clock_sleep_ms(REFRESH_MS)) {
        int64_t began_ms = clock_steady_ms();
        if (began_ms >= scan_at_ms) {
            if (active_runs_scan(runs, err) < 0)
                return -1;
            scan_at_ms = began_ms + SCAN_SHARE * (clock_steady_ms() - began_ms);
        }
        draw(runs, &redraw);
    }
}

static int top(const struct command_line *line, struct error *err)
{
    const struct top_options *options = line->options;
    AUTO(active_runs_free)
    struct active_runs runs = { .on = options->on, .run = command_line_arg(line, 0) };
    return options->json || !terminal_is_live(stdout) ? print_once(&runs, options->json, err)
                                                      : refresh_forever(&runs, err);
}

const struct command top_command = {
    .name = "top",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "show what each worker is using",
    .details = "Shows the GPU use, GPU memory, CPU use (in cores) and memory of each worker in\n"
               "all active runs, on this machine and on clusters. On a terminal it refreshes\n"
               "until you press Ctrl-C, and otherwise it prints once. It does not start the\n"
               "coordinator of a run that has ended.\n",
    .options = option_table,
    .options_size = sizeof(struct top_options),
    .run = top,
};
