#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/confirm.h"
#include "client/client_queries.h"
#include "client/steering_request.h"
#include "client/submit/provenance.h"
#include "client/submit/run_request.h"
#include "term/terminal.h"

struct add_options {
    bool any_owner;
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_ANY_OWNER(add_options),
    CLI_JSON(add_options),
    CLI_ON(add_options),
    CLI_END,
};

static int check_words(const struct strlist *words, struct error *err)
{
    if (words->len == 0)
        return error_set(err, ERR_INVALID,
                         "too few arguments; the form is `drover add RUN NAME=VALUE...` for a "
                         "sweep, and `drover add RUN ITEM...` for a queue");
    for (size_t i = 0; i < words->len; i++)
        if (!text_is_utf8(words->items[i], strlen(words->items[i])))
            return error_set(err, ERR_INVALID, "%.200s is not valid UTF-8; retype or rename it",
                             words->items[i]);
    return 0;
}

/* An item may name a file that the run's copy of the folder lacks. The workers of a run that starts
 * again need what `resume` would give them. */
static int prepare(struct client *client, const struct run_status *status, struct error *err)
{
    bool is_active = run_status_is_active(status);
    if (is_active && status->kind != SPEC_QUEUE)
        return 0;
    AUTO(run_request_free) struct run_request current = { 0 };
    if (run_request_fetch(client, &current, err) < 0)
        return -1;
    provenance_print_code_change(&current, client->name);
    return is_active ? 0 : client->handle->ops->refresh(client->handle, current.spec, err);
}

static void print_json(const struct client *client)
{
    json_t *tasks = json_array();
    for (int64_t i = 0; i < json_get_int(client->answer, "count"); i++)
        json_array_append_new(tasks, json_integer(json_get_int(client->answer, "first") + i));
    AUTO_JSON json_t *added = json_pack("{ss so sO?}", "name", client->name, "tasks", tasks,
                                        "params", json_object_get(client->answer, "params"));
    terminal_print_json(added);
}

static void print_text(const struct client *client, size_t words)
{
    int64_t first = json_get_int(client->answer, "first");
    int64_t count = json_get_int(client->answer, "count");
    const char *values = json_get_text(client->answer, "text");
    AUTO(buf_free) struct buf line = { 0 };
    buf_addf(&line, "Added task%s %" PRId64, text_plural(count), first);
    if (count > 1)
        buf_addf(&line, "-%" PRId64, first + count - 1);
    if (values)
        terminal_add(&line, STYLE_PLAIN, ": %s", values);
    else
        buf_addf(&line, ": %zu item%s", words, text_plural((int64_t)words));
    buf_addc(&line, '\n');
    terminal_write(stdout, &line);
}

static int add(const struct command_line *line, struct error *err)
{
    const struct add_options *options = line->options;
    /* No run has = in its name. */
    size_t named = !strchr(line->args.items[0], '=');
    struct strlist words = { line->args.items + named, .len = line->args.len - named };
    AUTO(client_close) struct client *client = NULL;
    AUTO(run_status_free) struct run_status status = { 0 };
    if (check_words(&words, err) < 0 ||
        client_open(named ? line->args.items[0] : NULL, options->on, &client, err) < 0 ||
        confirm_owner(client->handle, "add to", options->any_owner, err) < 0 ||
        client_get_status(client, &status, err) < 0 || prepare(client, &status, err) < 0)
        return -1;
    json_t *request = steering_request_new(client);
    json_object_set_new(request, "words", json_texts(&words));
    if (client_call_to_start(client, "add", request, NULL, err) < 0)
        return steering_request_explain_failure(client, "add tasks", "start a new run for them",
                                                err);

    AUTO(strlist_free) struct strlist warnings = { 0 };
    json_get_texts(client->answer, "warnings", &warnings);
    terminal_warn_all(&warnings);
    if (options->json)
        print_json(client);
    else
        print_text(client, words.len);
    if (!run_status_is_active(&status))
        terminal_print_notice(
            STYLE_PLAIN, "", "%s runs again%s; `drover attach %s` follows it.", client->name,
            status.state == RUN_STOPPED ? ", with the rest of its work" : "", client->name);
    return 0;
}

const struct command add_command = {
    .name = "add",
    .args = "RUN NAME=VALUE...|ITEM...",
    .min_args = 1,
    .max_args = SIZE_MAX,
    .summary = "run a configuration next, or add items to a queue",
    .details = "Adds a trial to a sweep, and prints its task and all its values. The values may\n"
               "lie outside the file's ranges and choices. The search fills in the parameters\n"
               "that you leave out, and learns from the result. For a queue, each argument is an\n"
               "item.\n"
               "\n"
               "    drover add digits lr=0.01 layers=4\n"
               "    drover add embed data/new/*.wav\n"
               "\n"
               "Added tasks start before all others, except in a chain. They come on top of\n"
               "`--trials`, run even if the budget or the target has ended the search, and are\n"
               "not stopped early. A run that has stopped or ended is resumed.\n",
    .options = option_table,
    .options_size = sizeof(struct add_options),
    .run = add,
};
