#include <string.h>

#include "cli/command.h"
#include "cli/view/task_text.h"
#include "cli/view/service_text.h"
#include "client/client.h"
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
    json_t **statuses;
    size_t count;
    size_t unread;
    struct summary_cache summaries;
};

static int read_status(struct listing *listing, struct client *client, json_t **out,
                       struct error *err)
{
    if (summary_cache_read_rested(&listing->summaries, client->handle, out, err) < 0 ||
        (!*out && client_call(client, "status", NULL, err) < 0))
        return -1;
    *out = *out ? *out : json_incref((json_t *)client_status(client));
    return 0;
}

/* Stands for the status of a run that cannot give one. */
static json_t *describe_trouble(const struct run_handle *handle, const struct error *trouble)
{
    AUTO(arena_free) struct arena arena = { 0 };
    const char *created = handle->dir ? run_origin_read(&arena, handle->dir).created : NULL;
    return json_pack("{ss ss so ss?}", "name", handle->name, "state",
                     trouble->kind == ERR_DAMAGED ? "damaged" : "frozen", "reason",
                     json_text(trouble->message), "created", created);
}

static void add_run(void *context, struct run_handle *handle)
{
    struct listing *listing = context;
    AUTO(client_close) struct client *client = client_new(handle);
    json_t *status;
    struct error err;
    handle->patience = PATIENCE_NONE;
    if (read_status(listing, client, &status, &err) == 0) {
        PUSH(listing->statuses, listing->count, status);
        return;
    }
    if (err.kind == ERR_DAMAGED || err.kind == ERR_UNRESPONSIVE)
        PUSH(listing->statuses, listing->count, describe_trouble(handle, &err));
    listing->unread++;
    terminal_say(STYLE_YELLOW, "warning: ", "%s: %s", client->name, err.message);
}

static const char *created_of(const json_t *run)
{
    return json_get_text(run, "created") ? json_get_text(run, "created") : "";
}

static int newest_first(const void *a, const void *b)
{
    return strcmp(created_of(*(json_t *const *)b), created_of(*(json_t *const *)a));
}

static void add_progress_cells(struct text_table *table, const json_t *run)
{
    struct buf cell = { 0 };
    bool counts_tasks = json_get_text(run, "kind") && !status_is_service(run);
    if (counts_tasks)
        describe_progress(&cell, run);
    else if (status_is_active(run))
        service_add_readiness(&cell, run);
    text_table_take(table, &cell);
    if (counts_tasks)
        buf_addf(&cell, "%ld", (long)status_progress(run).failed);
    text_table_take(table, &cell);
}

static void print_runs(const json_t *runs)
{
    static const char *const headings[] = { "NAME",   "KIND", "STATE",   "DONE",
                                            "FAILED", "BEST", "CREATED", "ON" };
    AUTO(text_table_free) struct text_table table = { 0 };
    text_table_start_row(&table);
    for (size_t i = 0; i < ARRAY_LEN(headings); i++)
        text_table_add(&table, STYLE_DIM, "%s", headings[i]);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        const char *state = json_get_text(run, "state");
        const char *profile = json_get_text(run, "profile");
        const char *kind = json_get_text(run, "kind");
        struct buf cell = { 0 };
        text_table_start_row(&table);
        text_table_add(&table, STYLE_BOLD, "%s", json_get_text(run, "name"));
        text_table_add(&table, STYLE_PLAIN, "%s", kind ? kind : "");
        text_table_add(&table, kind ? describe_style(state) : STYLE_RED, "%s", state);
        add_progress_cells(&table, run);
        describe_score(&cell, run, json_object_get(json_object_get(run, "best"), "value"));
        text_table_take(&table, &cell);
        describe_age(&cell, created_of(run));
        text_table_take(&table, &cell);
        text_table_add(&table, STYLE_PLAIN, "%s", profile ? profile : kind ? SPEC_LOCAL : "");
    }
    AUTO(buf_free) struct buf text = { 0 };
    text_table_render(&table, 0, 0, &text);
    terminal_write(stdout, &text);
}

static int ls(const struct command_line *line, struct error *err)
{
    const struct ls_options *options = line->options;
    struct listing listing = { 0 };
    if (run_handle_each(options->on, add_run, &listing, err) < 0)
        return -1;
    AUTO_FREE json_t **statuses = listing.statuses;
    AUTO(summary_cache_free) struct summary_cache summaries = listing.summaries;
    size_t count = listing.count;
    if (count > 0)
        qsort(statuses, count, sizeof(json_t *), newest_first);
    AUTO_JSON json_t *runs = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(runs, statuses[i]);

    if (options->json)
        terminal_print_json(runs);
    else if (count > 0)
        print_runs(runs);
    else if (listing.unread == 0)
        fputs("There are no runs yet. `drover run FILE` starts one.\n", stderr);
    return summaries.shut_gates.len > 0 ? EXIT_FAILED : 0;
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
