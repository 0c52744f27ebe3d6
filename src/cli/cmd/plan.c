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
               "show this many tasks (default: 10)"),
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
    .details = "Makes all the checks that `run` makes and shows the first tasks, without\n"
               "starting anything. On a cluster, it also submits the pods as a dry run and says\n"
               "how many workers fit. A queue's items are listed if this machine can read them.\n"
               "The folders of an attempt do not exist yet, so they are shown as variable names.\n",
    .options = option_table,
    .options_size = sizeof(struct plan_options),
    .run = plan,
};
