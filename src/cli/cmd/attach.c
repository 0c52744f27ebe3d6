#include "cli/commands.h"
#include "cli/view/follow.h"

static int attach(const struct options *options, struct error *err)
{
    AUTO(client_close) struct client *client = NULL;
    struct follow follow;
    if (client_open(options, &client, err) < 0 || follow_catch_interrupts(client, err) < 0 ||
        follow_from_now(client, &follow, err) < 0)
        return -1;
    follow.json = options->json;
    return follow_run(client, &follow, err);
}

const struct command attach_command = {
    .name = "attach",
    .args = "[RUN]",
    .most_args = 1,
    .summary = "follow a run until it ends",
    .details = "Follows a run as `run` does, with the same exit status, and restarts its\n"
               "coordinator if that has died. Ctrl-C only detaches.\n",
    .options =
        (const struct option[]){
            CLI_FLAG(0, json, "print the status as JSON at the end"),
            CLI_ON,
            CLI_END,
        },
    .run = attach,
};
