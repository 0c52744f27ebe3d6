#include "base/text.h"
#include "cli/commands.h"
#include "cli/view/follow.h"
#include "client/submit/provenance.h"
#include "client/submit/update.h"
#include "term/terminal.h"

/* Otherwise its summary would read as if it had run again. */
static int say_if_finished(struct client *client, const struct spec *spec, struct error *err)
{
    if (client_call(client, "status", NULL, err) < 0)
        return -1;
    bool succeeded = text_equal(json_get_text(client_status(client), "state"), "succeeded");
    if (succeeded && spec->items.from != ITEMS_REDIS)
        terminal_say(STYLE_PLAIN, "", "%s has already succeeded, so nothing runs%s.", client->name,
                     spec->kind == SPEC_SWEEP ? "; --trials N or --update can give it more" : "");
    return 0;
}

static int go_on(const struct options *options, enum update_cause cause, struct error *err)
{
    AUTO(client_close) struct client *client = NULL;
    AUTO(run_request_free) struct run_request current = { 0 };
    AUTO(run_request_free) struct run_request run_request = { 0 };
    if (client_open(options, &client, err) < 0 || run_request_recall(client, &current, err) < 0 ||
        run_request_revise(options, &current, &run_request, err) < 0 ||
        (!run_request_is_wanted(options) && say_if_finished(client, current.spec, err) < 0))
        return -1;
    if (!options->update)
        provenance_tell_of_edits(&current, client->name);
    return update_run(&(struct update){ cause, options, client, &current, &run_request }, err);
}

static int resume(const struct options *options, struct error *err)
{
    return go_on(options, UPDATE_RESUME, err);
}

static int retry(const struct options *options, struct error *err)
{
    return go_on(options, UPDATE_RETRY, err);
}

static const struct option go_on_options[] = {
    CLI_FLAG(0, update, "read the run's file and code again"),
    RUN_REQUEST_CHANGE_OPTIONS,
    FOLLOW_OPTIONS,
    CLI_ON,
    CLI_END,
};

const struct command resume_command = {
    .name = "resume",
    .args = "[RUN]",
    .most_args = 1,
    .summary = "go on with a stopped run, or extend a finished one",
    .details = "Goes on with a run that was stopped, halted, or lost its coordinator. Unfinished\n"
               "tasks start from their checkpoints, with this shell's variables and secrets, but\n"
               "with the run's own interpreter and PATH. `--update` takes this shell's.\n"
               "\n"
               "Any change makes a new revision, and needs the run to be stopped. Results are\n"
               "kept, an edited grid runs only the points that are new, and unfinished or failed\n"
               "tasks whose values are no longer in the file are cancelled. Earlier `--set`\n"
               "options still apply, unless `--update` finds their key edited in the file.\n"
               "`--trials N` extends a finished sweep to N trials in all.\n"
               "\n"
               "A service can change while it runs: it is then updated as `run` does it.\n",
    .options = go_on_options,
    .run = resume,
};

const struct command retry_command = {
    .name = "retry",
    .args = "[RUN]",
    .most_args = 1,
    .summary = "run the failed tasks again",
    .details = "Gives every failed task its retries back, and then goes on as `resume` does.\n"
               "For a service whose rollout is failing, it tries the new revision afresh.\n",
    .options = go_on_options,
    .run = retry,
};
