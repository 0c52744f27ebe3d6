#include "cli/command.h"
#include "cli/optional_run_name.h"
#include "cli/view/log_printer.h"
#include "client/client_queries.h"

#define WAIT_MS (30 * SECOND_MS)

struct logs_options {
    bool follow;
    bool json;
    const char *on;
};

static const struct option option_table[] = {
    CLI_FLAG('f', "follow", logs_options, follow, "keep printing until the task or the run ends"),
    CLI_FLAG(0, "json", logs_options, json, "print JSON Lines: task, attempt, stream, text"),
    CLI_ON(logs_options),
    CLI_END,
};

/* The logs that may still grow. */
struct open_logs {
    struct log_cursor *cursors;
    size_t len;
    int64_t last_task; /* the highest that has had a cursor */
};

static void open_logs_free(struct open_logs *logs)
{
    free(logs->cursors);
}
DEFINE_AUTO_STRUCT(struct open_logs, open_logs_free)

static void open_log(void *context, const struct task_row *row)
{
    struct open_logs *logs = context;
    logs->last_task = row->task;
    PUSH(logs->cursors, logs->len, (struct log_cursor){ .task = logs->last_task });
}

static int drain_all(struct log_printer *printer, struct client *client, struct open_logs *logs,
                     struct error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < logs->len; i++) {
        if (log_printer_drain(printer, client, &logs->cursors[i], err) < 0)
            return -1;
        if (!logs->cursors[i].finished)
            logs->cursors[kept++] = logs->cursors[i];
    }
    logs->len = kept;
    return 0;
}

/* A task that has not been made yet has an empty log, which can be followed. */
static int choose_task(struct client *client, const struct run_status *status, const char *text,
                       struct open_logs *logs, struct error *err)
{
    int64_t total = status->total == NULL_INT ? INT64_MAX : status->total;
    int64_t id;
    AUTO(task_row_free) struct task_row task = { 0 };
    if (optional_run_name_parse_task("TASK", text, &id, err) < 0)
        return -1;
    bool may_come = id == FINISH_TASK ? status->finish.present : id != PREPARE_TASK && id <= total;
    if (!may_come && client_get_task(client, id, &task, err) < 0)
        return -1;
    PUSH(logs->cursors, logs->len, (struct log_cursor){ .task = id });
    return 0;
}

static int logs(const struct command_line *line, struct error *err)
{
    const struct logs_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(open_logs_free) struct open_logs open = { .last_task = PREPARE_TASK - 1 };
    AUTO(log_printer_free) struct log_printer printer = log_printer_new(stdout, NULL);
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    struct run_args args = optional_run_name_split(line, optional_run_name_is_task);
    bool all = !args.arg;
    if (client_open(args.run, options->on, &client, err) < 0 ||
        client_get_status_reply(client, &reply, err) < 0)
        return -1;
    printer.labelled = all && reply.status.kind != SPEC_JOB;
    printer.marks_attempts = true;
    printer.as_json = options->json;
    if (!all && choose_task(client, &reply.status, args.arg, &open, err) < 0)
        return -1;

    for (struct log_cursor finish = { .task = FINISH_TASK };;) {
        if ((all && client_each_task(client, open.last_task, open_log, &open, err) < 0) ||
            drain_all(&printer, client, &open, err) < 0 ||
            (all && reply.status.finish.present &&
             log_printer_drain(&printer, client, &finish, err) < 0))
            return -1;
        if (!options->follow || !run_status_is_active(&reply.status) || (!all && open.len == 0))
            return 0;
        if (client_watch(client, WAIT_MS, CLIENT_NO_EVENTS, &reply, err) < 0)
            return -1;
    }
}

const struct command logs_command = {
    .name = "logs",
    .args = "[RUN] [TASK]",
    .max_args = 2,
    .summary = "print what tasks printed",
    .details = "Prints the stdout and stderr of every attempt of TASK. Without TASK it prints\n"
               "the output of all tasks, with the task's number before each line. TASK may also\n"
               "be `prepare`, which is task 0, or `finish`. The tasks of a service are its\n"
               "replicas. drover keeps the first 2 MiB and the last 8 MiB of each attempt's\n"
               "output.\n",
    .options = option_table,
    .options_size = sizeof(struct logs_options),
    .run = logs,
};
