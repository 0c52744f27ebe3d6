#include "cli/command.h"
#include "cli/confirm.h"
#include "cli/option_groups.h"
#include "cli/optional_run_name.h"
#include "cli/view/follow.h"
#include "cli/view/steering_text.h"
#include "client/client_queries.h"
#include "client/submit/provenance.h"
#include "client/submit/restart_run.h"
#include "term/terminal.h"

struct resume_options {
    struct run_request_options request;
    struct follow_options follow;
    bool any_owner;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG(0, "update", resume_options, request.reread, "read the run's file and code again"),
    CLI_OVERRIDES(resume_options),
    CLI_FOLLOW(resume_options),
    CLI_ANY_OWNER(resume_options),
    CLI_ON(resume_options),
    CLI_END,
};

/* Without this note, the summary would read as if the run had run again. */
static int note_if_succeeded(struct client *client, const struct spec *spec, struct error *err)
{
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client_get_status(client, &status, err) < 0)
        return -1;
    if (status.state == RUN_SUCCEEDED && spec->items.from != ITEMS_REDIS)
        terminal_print_notice(
            STYLE_PLAIN, "", "%s has already succeeded, so nothing runs%s.", client->name,
            spec->kind == SPEC_SWEEP ? "; --trials N, --update or `drover add` can give it more"
                                     : "");
    return 0;
}

/* The tasks would start before the change was made, or before it was refused. */
static int refuse_change_while_active(struct client *client, struct error *err)
{
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client_get_status(client, &status, err) < 0)
        return -1;
    if (!run_status_is_active(&status) && status.workers.len == 0)
        return 0;
    return error_set(err, ERR_INVALID,
                     "%s still has workers, so it takes either tasks or a change; make the change "
                     "first, or `drover stop %s` and give both",
                     client->name, client->name);
}

/* Returns 1 if the run has yet to be resumed, and 0 if it is going on anyway. */
static int restart_tasks(struct client *client, const struct resume_options *options,
                         enum task_command command, const struct task_list *tasks,
                         struct error *err)
{
    AUTO(steer_outcome_free) struct steer_outcome outcome = { 0 };
    AUTO(run_status_free) struct run_status status = { 0 };
    if ((run_request_has_changes(&options->request) &&
         refuse_change_while_active(client, err) < 0) ||
        steer_client_run(client, command, tasks, false, &outcome, err) < 0)
        return -1;
    steering_text_print(client->name, command, &outcome);
    if (!outcome.is_driven)
        return 1;
    if (options->follow.json && client_get_status(client, &status, err) < 0)
        return -1;
    if (options->follow.json)
        terminal_print_json(status.json);
    else if (options->follow.detach)
        puts(client->name);
    return 0;
}

static int restart(const struct command_line *line, enum restart_cause cause, struct error *err)
{
    const struct resume_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(run_request_free) struct run_request current = { 0 };
    AUTO(run_request_free) struct run_request run_request = { 0 };
    AUTO(task_list_free) struct task_list tasks = { 0 };
    const char *run;
    if (optional_run_name_split_tasks(line, &run, &tasks, err) < 0 ||
        client_open(run, options->on, &client, err) < 0 ||
        confirm_owner(client->handle, cause == UPDATE_RETRY ? "retry" : "resume",
                      options->any_owner, err) < 0 ||
        run_request_fetch(client, &current, err) < 0 ||
        run_request_revise(&options->request, &current, &run_request, err) < 0)
        return -1;
    if (tasks.len > 0) {
        enum task_command command = cause == UPDATE_RETRY ? COMMAND_RETRY : COMMAND_RESUME;
        int result = restart_tasks(client, options, command, &tasks, err);
        if (result <= 0)
            return result;
        cause = UPDATE_RESUME; /* The other failed tasks stay as they are. */
    }
    if (!run_request_has_changes(&options->request) &&
        note_if_succeeded(client, current.spec, err) < 0)
        return -1;
    if (!options->request.reread)
        provenance_print_code_change(&current, client->name);
    AUTO(restart_run_free)
    struct restart_run update = { .cause = cause,
                                  .options = &options->request,
                                  .client = client,
                                  .current = &current,
                                  .run_request = &run_request };
    return follow_update(&update, &options->follow, err);
}

static int resume(const struct command_line *line, struct error *err)
{
    return restart(line, UPDATE_RESUME, err);
}

static int retry(const struct command_line *line, struct error *err)
{
    return restart(line, UPDATE_RETRY, err);
}

const struct command resume_command = {
    .name = "resume",
    .args = "[RUN] [TASK...]",
    .max_args = SIZE_MAX,
    .summary = "continue a run, or change its limits and ranges",
    .details = "Continues a run that was stopped or halted, or that lost its coordinator.\n"
               "Unfinished tasks start from their checkpoints. They get this shell's variables\n"
               "and secrets, but keep the run's interpreter and PATH unless you give `--update`.\n"
               "\n"
               "Any change creates a new revision. Results are kept, and an edited grid runs\n"
               "only its new points. Waiting or failed tasks are cancelled if their values are\n"
               "no longer in the file. An earlier `--set` still applies, unless you have edited\n"
               "that key in the file and give `--update`. `--trials N` is the new total.\n"
               "\n"
               "An active run takes new limits and ranges without a stop, and the command then\n"
               "returns at once. A new timeout applies to the running tasks too. For any other\n"
               "change, stop the run first.\n"
               "\n"
               "    drover resume digits --trials 100\n"
               "    drover resume digits --set budget.time=12h --set timeout=2h\n"
               "    drover resume digits --set parameters.lr.max=0.1\n"
               "\n"
               "Tasks that you have paused go on only if you name them, as in 3 5, 3,5 or 3-7.\n"
               "You can also name tasks that early stopping has paused. They then run to their\n"
               "end. If the run is active, the command returns at once.\n"
               "\n"
               "A service can be changed while it runs. It is then updated as `run` would update\n"
               "it.\n",
    .options = option_table,
    .options_size = sizeof(struct resume_options),
    .run = resume,
};

const struct command retry_command = {
    .name = "retry",
    .args = "[RUN] [TASK...]",
    .max_args = SIZE_MAX,
    .summary = "run the failed tasks again, or the tasks that you name",
    .details = "Gives every failed task its retries back, and then continues the run as `resume`\n"
               "does. If a service's rollout is failing, it tries the new revision again.\n"
               "\n"
               "With task numbers, such as 3 5, 3,5 or 3-7, it runs only those tasks again, and\n"
               "to their end. They may have failed, or have been cancelled or pruned. A pruned\n"
               "task starts over, and the others go on from their checkpoints. If the run is\n"
               "active, the command returns at once.\n",
    .options = option_table,
    .options_size = sizeof(struct resume_options),
    .run = retry,
};
