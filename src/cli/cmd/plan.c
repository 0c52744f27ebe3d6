#include "cli/command.h"
#include "cli/option_groups.h"
#include "cli/view/plan_printer.h"
#include "term/terminal.h"

#define DEFAULT_SHOWN 10
#define MAX_SHOWN 100000

struct plan_options {
    int64_t show;
    struct run_request_options request;
    bool json;
};

static const struct option option_table[] = {
    CLI_NUMBER("show", 0, MAX_SHOWN, DEFAULT_SHOWN, plan_options, show,
               "show this many tasks; 10 unless given"),
    CLI_NEW_RUN(plan_options),
    CLI_JSON(plan_options),
    CLI_END,
};

static int plan(const struct command_line *line, struct error *err)
{
    struct plan_options *options = line->options;
    options->request.file = command_line_arg(line, 0);
    options->request.command = &line->user_command;
    AUTO(run_request_free) struct run_request run_request = { 0 };
    AUTO(plan_free) struct plan result = { 0 };
    if (run_request_read(&options->request, &run_request, err) < 0 ||
        plan_make(&run_request, run_request_title(&options->request, &run_request), options->show,
                  &result, err) < 0)
        return -1;
    if (options->json) {
        terminal_print_json(result.json);
        return 0;
    }
    terminal_warn_all(&run_request.spec->warnings);
    plan_printer_print(run_request.spec, &result);
    return 0;
}

const struct command plan_command = {
    .name = "plan",
    .args = "FILE",
    .min_args = 1,
    .max_args = 1,
    .takes_command = true,
    .summary = "check a file and show its first tasks",
    .details = "Checks all that `run` would check, and shows the first tasks. It starts nothing.\n"
               "On a cluster that includes a dry run of its pods, and how many workers fit.\n"
               "The folders that each attempt gets are shown by their variables' names.\n"
               "A queue's items are listed if this machine can read them.\n",
    .options = option_table,
    .options_size = sizeof(struct plan_options),
    .run = plan,
};
