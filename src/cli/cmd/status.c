#include <inttypes.h>

#include "cli/command.h"
#include "cli/view/resource_usage_text.h"
#include "cli/view/status_printer.h"
#include "cli/view/time_text.h"
#include "client/run_history.h"

struct status_options {
    bool decisions;
    bool revisions;
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG(0, "decisions", status_options, decisions,
             "list only the decisions of `autoscale`, with their reasons"),
    CLI_FLAG(0, "revisions", status_options, revisions,
             "list only each revision's code, commit, interpreter and image"),
    CLI_JSON(status_options),
    CLI_ON(status_options),
    CLI_END,
};

static int print_decisions(struct client *client, bool json, struct error *err)
{
    AUTO_JSON json_t *decisions = json_array();
    AUTO(buf_free) struct buf text = { 0 };
    if (run_history_fetch_decisions(client, decisions, err) < 0)
        return -1;
    if (json) {
        terminal_print_json(decisions);
        return 0;
    }
    for (size_t i = 0; i < json_array_size(decisions); i++) {
        struct autoscale_decision decision = run_history_decision(decisions, i);
        terminal_add(&text, STYLE_DIM, "%s  ", decision.at);
        usage_text_add_decision(&text, &decision);
        buf_addc(&text, '\n');
    }
    terminal_write(stdout, &text);
    if (text.len == 0)
        fprintf(stderr, "`autoscale` has made no decision for %s.\n", client->name);
    return 0;
}

static int print_revisions(struct client *client, bool json, struct error *err)
{
    AUTO_JSON json_t *revisions = json_array();
    AUTO(buf_free) struct buf text = { 0 };
    if (run_history_fetch_revisions(client, revisions, err) < 0)
        return -1;
    if (json) {
        terminal_print_json(revisions);
        return 0;
    }
    for (size_t i = 0; i < json_array_size(revisions); i++) {
        struct revision_reply revision = revision_reply_decode(json_array_get(revisions, i));
        AUTO(text_table_free) struct text_table facts = { 0 };
        terminal_add(&text, STYLE_BOLD, "revision %" PRId64 ", ", revision.revision);
        time_text_add_age(&text, revision.created);
        buf_addc(&text, '\n');
        status_printer_add_provenance(&facts, revision.provenance);
        text_table_render(&facts, 2, 0, &text);
    }
    terminal_write(stdout, &text);
    return 0;
}

static int status(const struct command_line *line, struct error *err)
{
    const struct status_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    if (client_open(command_line_arg(line, 0), options->on, &client, err) < 0)
        return -1;
    if (options->revisions)
        return print_revisions(client, options->json, err);
    if (options->decisions)
        return print_decisions(client, options->json, err);
    AUTO(run_status_free) struct run_status current = { 0 };
    if (client_get_status(client, &current, err) < 0)
        return -1;
    if (!options->json)
        return status_printer_print(client, &current, err);
    terminal_print_json(current.json);
    return 0;
}

const struct command status_command = {
    .name = "status",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "show how a run is doing, and why it waits",
    .details = "Shows a run's state, and the reason if it is waiting or has failed. It also\n"
               "shows where the metric is read, the best trial, the scaling decisions, what the\n"
               "workers use (CPU in cores), and each running task with the age of its last\n"
               "checkpoint. For a service, it shows the address and the state of the rollout. It\n"
               "does not change the run.\n",
    .options = option_table,
    .options_size = sizeof(struct status_options),
    .run = status,
};
