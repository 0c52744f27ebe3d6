#include "cli/command.h"
#include "cli/confirm.h"
#include "cli/optional_run_name.h"
#include "cli/view/steering_text.h"
#include "coordinator/api_types/task_row.h"
#include "term/terminal.h"

struct cancel_options {
    bool now;
    bool any_owner;
    bool json;
    const char *on;
};

static const struct option cancel_table[] = {
    CLI_FLAG(0, "now", cancel_options, now, "kill the tasks at once, with no time to save"),
    CLI_ANY_OWNER(cancel_options),
    CLI_JSON(cancel_options),
    CLI_ON(cancel_options),
    CLI_END,
};

static const struct option pause_table[] = {
    CLI_ANY_OWNER(cancel_options),
    CLI_JSON(cancel_options),
    CLI_ON(cancel_options),
    CLI_END,
};

static int end_released_run(struct client *client, struct error *err)
{
    if (steer_client_resume(client, err) < 0)
        return error_wrap(err, "the tasks are cancelled, but %s stays stopped until you resume it",
                          client->name);
    terminal_print_notice(STYLE_PLAIN, "",
                          "No task is paused any more, so %s goes on to its end; `drover attach "
                          "%s` follows it.",
                          client->name, client->name);
    return 0;
}

static int stop_tasks(const struct command_line *line, enum task_command command, struct error *err)
{
    const struct cancel_options *options = line->options;
    const char *run;
    AUTO(task_list_free) struct task_list tasks = { 0 };
    if (optional_run_name_split_tasks(line, &run, &tasks, err) < 0)
        return -1;
    if (tasks.len == 0)
        return error_set(err, ERR_INVALID,
                         "%s needs the numbers of tasks, as in 3 5-7 (a shell takes #3 for a "
                         "comment); `drover stop` stops a whole run",
                         task_command_name(command));
    AUTO(client_close) struct client *client = NULL;
    AUTO(steer_outcome_free) struct steer_outcome outcome = { 0 };
    if (client_open(run, options->on, &client, err) < 0 ||
        confirm_owner(client->handle, "steer", options->any_owner, err) < 0 ||
        steer_client_run(client, command, &tasks, options->now, &outcome, err) < 0)
        return -1;
    steering_text_print(client->name, command, &outcome);
    if (outcome.is_released && end_released_run(client, err) < 0)
        return -1;
    if (!options->json)
        return 0;
    for (size_t i = 0; i < json_array_size(outcome.rows); i++) {
        struct task_row row = task_row_decode(json_array_get(outcome.rows, i));
        task_row_make_public(&row);
    }
    terminal_print_json(outcome.rows);
    return 0;
}

static int cancel(const struct command_line *line, struct error *err)
{
    return stop_tasks(line, COMMAND_CANCEL, err);
}

static int pause_tasks(const struct command_line *line, struct error *err)
{
    return stop_tasks(line, COMMAND_PAUSE, err);
}

const struct command cancel_command = {
    .name = "cancel",
    .args = "[RUN] TASK...",
    .max_args = SIZE_MAX,
    .summary = "end some tasks, and let the run go on",
    .details = "Ends tasks that are running, waiting or paused. A running task gets SIGTERM and\n"
               "30 s to save, and the command returns when it has ended. Give TASK as numbers\n"
               "such as 3 5, 3,5 or 3-7. With `repeats`, a task stands for its whole trial.\n"
               "\n"
               "A cancelled task keeps its files, its log and its values. It counts towards\n"
               "`run_cap`, but it is no failure and cannot be the best. The search does not take\n"
               "it for a bad result. `retry` lets it go on from its checkpoint.\n",
    .options = cancel_table,
    .options_size = sizeof(struct cancel_options),
    .run = cancel,
};

const struct command pause_command = {
    .name = "pause",
    .args = "[RUN] TASK...",
    .max_args = SIZE_MAX,
    .summary = "set some tasks aside, and free their slots",
    .details = "Stops tasks as `stop` would, and gives their slots to others. They wait until you\n"
               "name them to `resume` or `cancel`, and early stopping leaves them alone. The\n"
               "command tells you if a task has no checkpoint to go on from. When nothing else\n"
               "can run, the run stops and releases its workers. TASK is as for `cancel`.\n",
    .options = pause_table,
    .options_size = sizeof(struct cancel_options),
    .run = pause_tasks,
};
