#include "cli/command.h"
#include "cli/confirm.h"
#include "cli/option_groups.h"
#include "cli/view/follow.h"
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

static int restart(const struct command_line *line, enum restart_cause cause, struct error *err)
{
    const struct resume_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(run_request_free) struct run_request current = { 0 };
    AUTO(run_request_free) struct run_request run_request = { 0 };
    if (client_open(command_line_arg(line, 0), options->on, &client, err) < 0 ||
        confirm_owner(client->handle, cause == UPDATE_RETRY ? "retry" : "resume",
                      options->any_owner, err) < 0 ||
        run_request_fetch(client, &current, err) < 0 ||
        run_request_revise(&options->request, &current, &run_request, err) < 0 ||
        (!run_request_has_changes(&options->request) &&
         note_if_succeeded(client, current.spec, err) < 0))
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
    .args = "[RUN]",
    .max_args = 1,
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
               "A service can be changed while it runs. It is then updated as `run` would update\n"
               "it.\n",
    .options = option_table,
    .options_size = sizeof(struct resume_options),
    .run = resume,
};

const struct command retry_command = {
    .name = "retry",
    .args = "[RUN]",
    .max_args = 1,
    .summary = "run the failed tasks again",
    .details = "Gives every failed task its retries back, and then continues the run as `resume`\n"
               "does. If a service's rollout is failing, it tries the new revision again.\n",
    .options = option_table,
    .options_size = sizeof(struct resume_options),
    .run = retry,
};
