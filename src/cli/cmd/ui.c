#include <signal.h>

#include "cli/command.h"
#include "term/terminal.h"
#include "ui/server.h"

struct ui_options {
    int64_t port;
    const char *on;
};

static const struct option option_table[] = {
    CLI_NUMBER("port", 0, UINT16_MAX, 0, ui_options, port,
               "listen on this port (default: any free port)"),
    CLI_TEXT("on", "PROFILE", ui_options, on,
             "show all runs on this profile, whoever started them"),
    CLI_END,
};

DEFINE_AUTO(struct event_base, event_base_free)

/* The server changes nothing, so Ctrl-C needs no handler. */
static int ui(const struct command_line *line, struct error *err)
{
    const struct ui_options *options = line->options;
    AUTO(client_close) struct client *chosen = NULL;
    AUTO(event_base_free) struct event_base *events = event_base_new();
    AUTO(ui_server_close) struct ui_server *server = NULL;
    struct run_list *runs;
    if (!events)
        return error_set(err, ERR_SYSTEM, "could not make an event loop");
    if ((line->args.len > 0 &&
         client_open(command_line_arg(line, 0), options->on, &chosen, err) < 0) ||
        ui_server_open((int)options->port, &server, err) < 0 ||
        run_list_open(events, options->on, &runs, err) < 0)
        return -1;
    ui_server_start(server, events, runs);
    signal(SIGPIPE, SIG_IGN);
    printf("%s%s%s\n", ui_server_url(server), chosen ? "#" : "", chosen ? chosen->name : "");
    terminal_flush(stdout);
    terminal_print_notice(STYLE_PLAIN, "", "Open that in a browser. It is served until Ctrl-C.");
    event_base_dispatch(events);
    return error_set(err, ERR_SYSTEM, "the page's event loop failed");
}

const struct command ui_command = {
    .name = "ui",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "serve a live page of the runs",
    .details = "Serves a live web page of the runs that this machine knows about, until you\n"
               "press Ctrl-C. It prints the page's address, which opens RUN if you give one. The\n"
               "page cannot change a run. The server listens only on 127.0.0.1, and requires the\n"
               "token that is part of the address.\n",
    .options = option_table,
    .options_size = sizeof(struct ui_options),
    .run = ui,
};
