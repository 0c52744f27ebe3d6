#include "base/fs.h"
#include "cli/command.h"
#include "cli/optional_run_name.h"
#include "client/forward_server.h"
#include "term/terminal.h"

/* Stands for a PORT that was left out. */
#define SERVICE_PORT (-1)

struct forward_options {
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_JSON(forward_options),
    CLI_ON(forward_options),
    CLI_END,
};

static void print_address(const struct forward_options *options, int port)
{
    AUTO_JSON json_t *where = json_pack("{ss si}", "address", FORWARD_SERVER_ADDRESS, "port", port);
    if (options->json)
        terminal_print_json(where);
    else
        printf(FORWARD_SERVER_ADDRESS ":%d\n", port);
    terminal_flush(stdout);
}

static int forward(const struct command_line *line, struct error *err)
{
    const struct forward_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    struct forward_target target = { 0 };
    int64_t asked = SERVICE_PORT;
    struct run_args args = optional_run_name_split(line, optional_run_name_is_number);
    if ((args.arg && command_line_parse_number("PORT", args.arg, 0, UINT16_MAX, &asked, err) < 0) ||
        client_open(args.run, options->on, &client, err) < 0 ||
        forward_server_find_target(client, &target, err) < 0)
        return -1;
    AUTO(service_tunnel_close) struct service_tunnel *tunnel = target.tunnel;
    int port = asked == SERVICE_PORT ? target.port : (int)asked;
    if (!tunnel && port == target.port) {
        print_address(options, port);
        return 0;
    }

    AUTO_FD int listener = -1;
    if (forward_server_listen(&port, &listener, err) < 0) {
        port = 0;
        if (asked != SERVICE_PORT || forward_server_listen(&port, &listener, err) < 0)
            return -1;
    }
    print_address(options, port);
    terminal_print_notice(STYLE_PLAIN, "", "Forwarding to %s until Ctrl-C.", client->name);
    forward_server_run(target, listener);
}

const struct command forward_command = {
    .name = "forward",
    .args = "[RUN] [PORT]",
    .max_args = 2,
    .summary = "reach a service from this machine",
    .details = "Listens on 127.0.0.1, prints the address, and spreads connections over the\n"
               "service's ready replicas until you press Ctrl-C. It keeps working through\n"
               "scaling and updates. Without PORT, it uses the service's port if that is\n"
               "available, and otherwise any free port. A PORT of 0 also means any free port.\n"
               "\n"
               "A local service already listens on this machine, so `forward` only prints its\n"
               "address, unless you give a different PORT.\n",
    .options = option_table,
    .options_size = sizeof(struct forward_options),
    .run = forward,
};
