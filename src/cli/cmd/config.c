#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/optional_run_name.h"
#include "client/client_queries.h"
#include "client/submit/run_request.h"
#include "spec/config/config.h"
#include "term/terminal.h"

struct config_options {
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_JSON(config_options),
    CLI_ON(config_options),
    CLI_END,
};

static int choose_task(struct client *client, const char *text, int64_t *id, struct error *err)
{
    if (text)
        return command_line_parse_number("TASK", text, 1, INT64_MAX, id, err);
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client_get_status(client, &status, err) < 0)
        return -1;
    *id = status.kind == SPEC_JOB ? 1 : status.best.task;
    if (*id)
        return 0;
    return error_set(err, ERR_NOT_FOUND, "%s has no best task; give a task's number", client->name);
}

/* Control characters in the file are escaped if stdout is a terminal. */
static void print_file(char *text)
{
    if (!isatty(STDOUT_FILENO)) {
        fputs(text, stdout);
        return;
    }
    AUTO(buf_free) struct buf escaped = { 0 };
    for (const char *line; (line = strsep(&text, "\n"));) {
        terminal_add(&escaped, STYLE_PLAIN, "%s", line);
        buf_adds(&escaped, text ? "\n" : "");
    }
    terminal_write(stdout, &escaped);
}

static int config(const struct command_line *line, struct error *err)
{
    const struct config_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(task_row_free) struct task_row task = { 0 };
    AUTO(run_request_free) struct run_request run_request = { 0 };
    struct run_args args = optional_run_name_split(line, optional_run_name_is_number);
    int64_t id;
    if (client_open(args.run, options->on, &client, err) < 0 ||
        choose_task(client, args.arg, &id, err) < 0 ||
        client_get_task(client, id, &task, err) < 0 ||
        run_request_fetch_revision(client, task.revision, &run_request, err) < 0)
        return -1;
    if (!run_request.spec->config.path)
        return error_set(err, ERR_NOT_FOUND,
                         "task %" PRId64 " of %s has no configuration file, since the run's file "
                         "has no `config`; `drover results` gives its parameters",
                         id, client->name);
    AUTO_FREE char *text = NULL;
    if (config_render(run_request.spec, task.inputs.params, &text, err) < 0)
        return -1;
    if (options->json) {
        AUTO_JSON json_t *result =
            json_pack("{sI so}", "task", (json_int_t)id, "config", json_text(text));
        terminal_print_json(result);
    } else {
        print_file(text);
    }
    return 0;
}

const struct command config_command = {
    .name = "config",
    .args = "[RUN] [TASK]",
    .max_args = 2,
    .summary = "print a task's configuration file",
    .details = "Prints the configuration file that a task got as ${config_file}. That is the\n"
               "file named by `config`, as it was at the time, with the task's parameters merged\n"
               "in. Without TASK, it prints the best task's file.\n",
    .options = option_table,
    .options_size = sizeof(struct config_options),
    .run = config,
};
