#include <inttypes.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/confirm.h"
#include "cli/optional_run_name.h"
#include "cli/view/task_text.h"
#include "client/client_queries.h"
#include "client/exec_session.h"
#include "spec/workload_traits.h"

#define RETRY_MS 200

/* As in `env` and `timeout`, so that a script can tell drover's failure from the command's. */
#define EXIT_EXEC_FAILED 125

struct exec_options {
    int64_t rank;
    bool any_owner;
    const char *on;
};

static const struct option option_table[] = {
    CLI_NUMBER("rank", 0, INT32_MAX, 0, exec_options, rank,
               "the node of a task with `nodes`, counted from 0"),
    CLI_ANY_OWNER(exec_options),
    CLI_ON(exec_options),
    CLI_END,
};

struct target {
    int64_t task;
    struct buf name; /* as in "task 3 of tune" */
};

static void target_free(struct target *target)
{
    buf_free(&target->name);
}
DEFINE_AUTO_STRUCT(struct target, target_free)

static int choose_only_task(const struct run_status *status, int64_t *task, struct error *err)
{
    if (text_equal(status->finish.state, "running")) {
        *task = FINISH_TASK;
        return 0;
    }
    if (status->kind == SPEC_JOB && status->running.len == 0) {
        *task = FIRST_TASK;
        return 0;
    }
    if (status->running.len == 1) {
        *task = status->running.items[0].task;
        return 0;
    }
    if (status->running.len == 0)
        return error_set(err, ERR_CONFLICT, "%s is %s, and has no running task", status->name,
                         status->state_name);
    AUTO(task_list_free) struct task_list running = { 0 };
    AUTO(buf_free) struct buf numbers = { 0 };
    for (size_t i = 0; i < status->running.len; i++)
        task_list_add(&running, status->running.items[i].task);
    task_list_describe(&running, &numbers);
    return error_set(err, ERR_INVALID,
                     "%s is running %s; name one, as in `drover exec %s %" PRId64 "`", status->name,
                     numbers.data, status->name, running.ids[0]);
}

static int find_target(struct client *client, const char *word, struct target *target,
                       struct error *err)
{
    AUTO(run_status_free) struct run_status status = { 0 };
    if (client_get_status(client, &status, err) < 0 ||
        (word ? optional_run_name_parse_task("TASK", word, &target->task, err)
              : choose_only_task(&status, &target->task, err)) < 0)
        return -1;
    task_text_add_name(&target->name, &status, target->task);
    buf_addf(&target->name, " of %s", client->name);
    return 0;
}

static int check_running(struct client *client, const struct target *target, struct error *err)
{
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    AUTO(task_row_free) struct task_row row = { 0 };
    const struct run_status *status = &reply.status;
    if (client_get_status_reply(client, &reply, err) < 0)
        return -1;
    if (reply.orphaned)
        return error_set(err, ERR_CONFLICT,
                         "the coordinator of %s has died; `drover resume %s` starts another, which "
                         "takes over its running tasks",
                         client->name, client->name);
    if (client_get_task(client, target->task, &row, err) < 0) {
        if (err->kind == ERR_NOT_FOUND && target->task >= FIRST_TASK &&
            target->task <= status->total)
            return error_set(err, ERR_CONFLICT, "%s is not running: it has not started yet",
                             target->name.data);
        return -1;
    }
    if (row.state == TASK_RUNNING)
        return 0;
    AUTO(buf_free) struct buf remedy = { 0 };
    if (target->task >= FIRST_TASK && workload_of(status->kind)->runs_to_completion)
        buf_addf(&remedy, "`drover rerun %s %" PRId64 "` runs it here, in the foreground",
                 client->name, target->task);
    else
        buf_addf(&remedy, "`drover status %s` shows what is", client->name);
    return error_set(err, ERR_CONFLICT, "%s is not running: its state is %s; %s", target->name.data,
                     row.state_name, remedy.data);
}

/* Waits for a task that is between its assignment and its command, or between that and its end. */
static int open_session(struct client *client, const struct target *target, int64_t rank,
                        struct connection *connection, struct error *err)
{
    AUTO(wait_notice_end) struct wait_notice notice = wait_notice_begin(REPORTER_STDERR);
    for (;; clock_sleep_ms(RETRY_MS)) {
        if (check_running(client, target, err) < 0)
            return -1;
        if (exec_session_open(client, target->task, rank, connection, err) == 0)
            return 0;
        connection_close(connection);
        error_prefix(err, "%s", target->name.data);
        if (err->kind != ERR_TRANSIENT)
            return -1;
        wait_notice_update(&notice, "%s", err->message);
    }
}

static int exec(const struct command_line *line, struct error *err)
{
    const struct exec_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(target_free) struct target target = { 0 };
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    struct run_args args = optional_run_name_split(line, optional_run_name_is_task);
    if (client_open(args.run, options->on, &client, err) < 0 ||
        confirm_owner(client->handle, "run a command in", options->any_owner, err) < 0 ||
        find_target(client, args.arg, &target, err) < 0 ||
        open_session(client, &target, options->rank, &connection, err) < 0)
        return -1;
    int status = exec_session_run(&connection, &line->user_command, err);
    return status < 0 ? error_wrap(err, "%s", target.name.data) : status;
}

const struct command exec_command = {
    .name = "exec",
    .args = "[RUN] [TASK] [-- COMMAND...]",
    .max_args = 2,
    .takes_words = true,
    .summary = "open a shell or run a command beside a running task",
    .details = "Runs COMMAND, or else a shell, where the task runs: in its working folder, and\n"
               "with its variables, secrets and GPUs. DROVER_TASK_PID holds the pid of the\n"
               "task's own command. TASK may be left out if only one task is running.\n"
               "\n"
               "    drover exec tune 3\n"
               "    drover exec tune 3 -- nvidia-smi\n"
               "    drover exec tune 3 -- cat model.pt > model.pt\n"
               "\n"
               "The command gets a terminal if stdin and stdout are one, and otherwise pipes.\n"
               "It is ended when the task's attempt ends, or when this command does. The exit\n"
               "status is the command's, or 125 if drover could not run it to its end.\n",
    .options = option_table,
    .options_size = sizeof(struct exec_options),
    .error_status = EXIT_EXEC_FAILED,
    .run = exec,
};
