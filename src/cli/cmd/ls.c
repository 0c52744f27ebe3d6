#include <string.h>

#include "cli/command.h"
#include "cli/view/run_text.h"
#include "cli/view/service_text.h"
#include "cli/view/state_style.h"
#include "cli/view/task_text.h"
#include "cli/view/time_text.h"
#include "client/client_queries.h"
#include "client/stored_status.h"
#include "platform/run_origin.h"

struct ls_options {
    const char *on;
    bool json;
};

static const struct option option_table[] = {
    CLI_TEXT("on", "PROFILE", ls_options, on, "list the runs there, whoever started them"),
    CLI_JSON(ls_options),
    CLI_END,
};

struct listing {
    struct run_status *statuses;
    size_t count;
    size_t unread;
    struct stored_status_scan scan;
};

static void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        run_status_free(&listing->statuses[i]);
    free(listing->statuses);
    stored_status_scan_free(&listing->scan);
}
DEFINE_AUTO_STRUCT(struct listing, listing_free)

static int read_status(struct listing *listing, struct client *client, struct run_status *status,
                       struct error *err)
{
    int is_stored = stored_status_scan_read(&listing->scan, client->handle, status, err);
    return is_stored == 0 ? client_get_status(client, status, err) : is_stored;
}

/* Makes a placeholder for the status of a run that cannot give one. */
static void describe_unreadable(const struct run_handle *handle, const struct error *cause,
                                struct run_status *status)
{
    AUTO(arena_free) struct arena arena = { 0 };
    const char *created = handle->dir ? run_origin_read(&arena, handle->dir).created : NULL;
    AUTO_JSON json_t *json = json_pack("{ss ss so ss?}", "name", handle->name, "state",
                                       cause->kind == ERR_DAMAGED ? "damaged" : "frozen", "reason",
                                       json_text(cause->message), "created", created);
    run_status_decode(json, status);
}

static void add_run(void *context, struct run_handle *handle)
{
    struct listing *listing = context;
    AUTO(client_close) struct client *client = client_new(handle);
    struct run_status status = { 0 };
    struct error err;
    handle->patience = PATIENCE_NONE;
    if (read_status(listing, client, &status, &err) >= 0) {
        PUSH(listing->statuses, listing->count, status);
        return;
    }
    if (err.kind == ERR_DAMAGED || err.kind == ERR_UNRESPONSIVE) {
        describe_unreadable(handle, &err, &status);
        PUSH(listing->statuses, listing->count, status);
    } else {
        run_status_free(&status);
    }
    listing->unread++;
    terminal_say(STYLE_YELLOW, "warning: ", "%s: %s", client->name, err.message);
}

static const char *created_of(const struct run_status *run)
{
    return run->created ? run->created : "";
}

static int newest_first(const void *a, const void *b)
{
    return strcmp(created_of(b), created_of(a));
}

static void add_progress_cells(struct text_table *table, const struct run_status *run)
{
    struct buf cell = { 0 };
    bool counts_tasks = run->kind_name && run->kind != SPEC_SERVICE;
    if (counts_tasks)
        run_text_add_progress(&cell, run);
    else if (run_status_is_active(run))
        service_text_add_readiness(&cell, run);
    text_table_take(table, &cell);
    if (counts_tasks)
        buf_addf(&cell, "%ld", (long)run_status_progress(run).failed);
    text_table_take(table, &cell);
}

static void print_runs(const struct listing *listing)
{
    static const char *const headings[] = { "NAME",   "KIND", "STATE",   "DONE",
                                            "FAILED", "BEST", "CREATED", "ON" };
    AUTO(text_table_free) struct text_table table = { 0 };
    text_table_start_row(&table);
    for (size_t i = 0; i < ARRAY_LEN(headings); i++)
        text_table_add(&table, STYLE_DIM, "%s", headings[i]);
    for (size_t i = 0; i < listing->count; i++) {
        const struct run_status *run = &listing->statuses[i];
        const char *profile = run->profile;
        const char *kind = run->kind_name;
        struct buf cell = { 0 };
        text_table_start_row(&table);
        text_table_add(&table, STYLE_BOLD, "%s", run->name);
        text_table_add(&table, STYLE_PLAIN, "%s", kind ? kind : "");
        text_table_add(&table, kind ? state_style_of_run(run->state) : STYLE_RED, "%s",
                       run->state_name);
        add_progress_cells(&table, run);
        task_text_add_score(&cell, run, run->best.value);
        text_table_take(&table, &cell);
        time_text_add_age(&cell, created_of(run));
        text_table_take(&table, &cell);
        text_table_add(&table, STYLE_PLAIN, "%s", profile ? profile : kind ? SPEC_LOCAL : "");
    }
    AUTO(buf_free) struct buf text = { 0 };
    text_table_render(&table, 0, 0, &text);
    terminal_write(stdout, &text);
}

static void print_json(const struct listing *listing)
{
    AUTO_JSON json_t *runs = json_array();
    for (size_t i = 0; i < listing->count; i++)
        json_array_append(runs, listing->statuses[i].json);
    terminal_print_json(runs);
}

static int ls(const struct command_line *line, struct error *err)
{
    const struct ls_options *options = line->options;
    AUTO(listing_free) struct listing listing = { 0 };
    if (run_handle_each(options->on, add_run, &listing, err) < 0)
        return -1;
    if (listing.count > 0)
        qsort(listing.statuses, listing.count, sizeof(struct run_status), newest_first);

    if (options->json)
        print_json(&listing);
    else if (listing.count > 0)
        print_runs(&listing);
    else if (listing.unread == 0)
        fputs("There are no runs yet. `drover run FILE` starts one.\n", stderr);
    return listing.scan.unreachable.len > 0 ? EXIT_FAILED : 0;
}

const struct command ls_command = {
    .name = "ls",
    .args = "",
    .summary = "list the runs, newest first",
    .details =
        "Lists the runs that this machine knows of, newest first. As JSON, each is what\n"
        "`status` gives. A run whose coordinator does not answer is listed as `frozen`, and\n"
        "one whose state cannot be read as `damaged`, each with a warning.\n",
    .options = option_table,
    .options_size = sizeof(struct ls_options),
    .run = ls,
};
