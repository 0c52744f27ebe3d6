#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "cli/command.h"
#include "client/stop_or_remove.h"

struct rm_options {
    bool yes;
    bool force;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG('y', "yes", rm_options, yes, "do not ask for confirmation"),
    CLI_FLAG(0, "force", rm_options, force,
             "remove the run even if its items cannot be returned to Redis"),
    CLI_ON(rm_options),
    CLI_END,
};

static bool user_agrees(const char *name)
{
    char answer[16];
    fprintf(stderr, "Remove %s, with its results, logs, outputs and checkpoints? [y/N] ", name);
    return fgets(answer, sizeof(answer), stdin) &&
           (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0);
}

static int remove_run(const char *name, const struct rm_options *options, struct error *err)
{
    struct run_handle *handle;
    if (run_handle_find(name, options->on, &handle, err) < 0)
        return -1;
    AUTO(client_close) struct client *client = client_new(handle);
    if (stop_run_and_remove(client, options->force, err) < 0)
        return -1;
    home_note_removed(name);
    return 0;
}

static int rm(const struct command_line *line, struct error *err)
{
    const struct rm_options *options = line->options;
    AUTO(strlist_free) struct strlist names = { 0 };
    for (size_t i = 0; i < line->args.len; i++) {
        AUTO(run_handle_free) struct run_handle *handle = NULL;
        struct run_query query = { line->args.items[i], options->on,
                                   .match = RUN_MATCH_UNAMBIGUOUS };
        if (run_handle_resolve(&query, &handle, err) < 0)
            return -1;
        if (!strlist_has(&names, handle->name))
            strlist_add(&names, handle->name);
    }
    if (!options->yes && !isatty(STDIN_FILENO))
        return error_set(err, ERR_INVALID,
                         "rm deletes a run's results for good; add --yes to confirm that");
    int status = 0;
    for (size_t i = 0; i < names.len; i++) {
        bool agreed = options->yes || user_agrees(names.items[i]);
        if (agreed && remove_run(names.items[i], options, err) < 0)
            return -1;
        fprintf(stderr, "%s %s.\n", agreed ? "Removed" : "Kept", names.items[i]);
        status = agreed ? status : EXIT_FAILED;
    }
    return status;
}

const struct command rm_command = {
    .name = "rm",
    .args = "RUN...",
    .min_args = 1,
    .max_args = SIZE_MAX,
    .summary = "delete a run and all that it stored",
    .details = "Kills any tasks that are still running, and deletes the run's results, logs,\n"
               "outputs and checkpoints. It asks for confirmation, so without a terminal you\n"
               "must give `--yes`. Unfinished items from Redis are returned to their list first.\n"
               "It works even if the run's coordinator is frozen or its state is damaged.\n"
               "\n"
               "If several runs share the name, as digits-1 and digits-2 share `digits`, it\n"
               "removes nothing and lists them so that you can choose.\n",
    .options = option_table,
    .options_size = sizeof(struct rm_options),
    .run = rm,
};
