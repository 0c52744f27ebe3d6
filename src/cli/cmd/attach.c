#include "cli/command.h"
#include "cli/view/follow.h"

struct attach_options {
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG(0, "json", attach_options, json, "print the status as JSON at the end"),
    CLI_ON(attach_options),
    CLI_END,
};

static int attach(const struct command_line *line, struct error *err)
{
    const struct attach_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    struct follow follow;
    if (client_open(command_line_arg(line, 0), options->on, &client, err) < 0 ||
        follow_catch_interrupts(client, err) < 0 || follow_from_now(client, &follow, err) < 0)
        return -1;
    follow.json = options->json;
    return follow_run(client, &follow, err);
}

const struct command attach_command = {
    .name = "attach",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "follow a run until it ends",
    .details = "Shows a run's progress as `run` does, and exits with the same status. If the\n"
               "run's coordinator has died, it starts a new one. Ctrl-C only detaches, and the\n"
               "run continues.\n",
    .options = option_table,
    .options_size = sizeof(struct attach_options),
    .run = attach,
};
