#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/spawn.h"
#include "base/test_override.h"
#include "cli/command.h"
#include "client/steering_request.h"
#include "client/tensorboard/event_mirror.h"
#include "client/tensorboard/tensorboard_command.h"
#include "term/terminal.h"

#define POLL_MS 100
#define UPDATE_MS (3 * SECOND_MS)
#define UPDATE_COST_SHARE 10 /* updating may take at most 1/N of the time */
#define FAILURES_TO_REPORT 3
#define EXIT_GRACE_MS (5 * SECOND_MS)

struct tensorboard_options {
    const char *on;
};

static const struct option option_table[] = {
    CLI_ON(tensorboard_options),
    CLI_END,
};

/* From here on there is a folder to delete, so a signal only cuts the waits short. */
static int catch_signals(struct run_handle *handle, struct error *err)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    handle->interrupt_fd = signalfd(-1, &set, SFD_CLOEXEC);
    return handle->interrupt_fd < 0 ? error_errno(err, errno, "watch for signals") : 0;
}

static int make_folder(char **out, struct error *err)
{
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *path =
        path_resolve(parent && *parent ? parent : "/tmp", "drover-events-XXXXXX");
    if (!mkdtemp(path))
        return error_errno(err, errno, "create %s", path);
    *out = STEAL(path);
    return 0;
}

static bool has_exited(pid_t pid, int *status)
{
    return waitpid(pid, status, WNOHANG) == pid;
}

static void end_process(pid_t pid)
{
    int status;
    kill(pid, SIGTERM);
    for (int64_t end_ms = clock_steady_ms() + EXIT_GRACE_MS; !has_exited(pid, &status);) {
        if (clock_steady_ms() >= end_ms)
            kill(pid, SIGKILL);
        clock_sleep_ms(POLL_MS);
    }
}

/* Returns when the next update is due. One failure may only mean that a task replaced a folder. */
static int64_t update(struct event_mirror *mirror, int *failures)
{
    int64_t began_ms = clock_steady_ms();
    struct error err;
    if (!event_mirror_may_be_stale(mirror) || event_mirror_update(mirror, &err) == 0)
        *failures = 0;
    else if (++*failures == FAILURES_TO_REPORT)
        terminal_print_notice(STYLE_YELLOW, "warning: ", "no new events arrive: %s", err.message);
    int64_t now_ms = clock_steady_ms();
    return now_ms + MAX(test_override_int("EVENTS_MS", UPDATE_MS),
                        *failures ? 0 : (now_ms - began_ms) * UPDATE_COST_SHARE);
}

static int follow(struct event_mirror *mirror, pid_t pid)
{
    struct error interrupted;
    int failures = 0;
    int status;
    for (int64_t due_ms = clock_steady_ms() + POLL_MS;;) {
        if (run_handle_pause(mirror->client->handle, POLL_MS, &interrupted) < 0) {
            end_process(pid);
            return EXIT_INTERRUPTED;
        }
        if (has_exited(pid, &status))
            return proc_shell_status(status);
        if (clock_steady_ms() >= due_ms)
            due_ms = update(mirror, &failures);
    }
}

static int refuse_without_files(const struct event_mirror *mirror, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND, "%s has kept no event files; its tasks must write them %s",
                     mirror->client->name,
                     mirror->spec->isolate ? "to ${output_dir}, or in their working folder where "
                                             "`outputs` does not leave them out"
                                           : "to ${output_dir}, unless it has `isolate: true`");
}

static int show(struct event_mirror *mirror, const struct tensorboard_command *command,
                struct error *err)
{
    if (fs_make_dirs(mirror->dir, 0700, err) < 0 || event_mirror_update(mirror, err) < 0)
        return run_handle_pause(mirror->client->handle, 0, &(struct error){ 0 }) < 0
                   ? EXIT_INTERRUPTED
                   : -1;
    if (mirror->is_at_rest && !mirror->has_files)
        return refuse_without_files(mirror, err);
    terminal_print_notice(STYLE_PLAIN, "", "TensorBoard shows %s until Ctrl-C.%s",
                          mirror->client->name,
                          mirror->has_files ? "" : " It has no event files yet.");
    const struct spawn spawn = {
        .program = command->argv.items[0],
        .argv = &command->argv,
        .env = &command->env,
        .stdout_fd = STDOUT_FILENO,
        .stderr_fd = STDERR_FILENO,
        .keeps_terminal = true,
    };
    pid_t pid;
    return spawn_start(&spawn, &pid, err) < 0 ? -1 : follow(mirror, pid);
}

/* A coordinator that can choose files by their names also knows the call "launch". It answers that
 * there is no such task, where an earlier one would drop a transfer without saying why. */
static int check_version(struct client *client, struct error *err)
{
    json_t *request = json_pack("{sI}", "task", (json_int_t)NO_TASK);
    if (client_call(client, "launch", request, err) == 0 || err->kind == ERR_NOT_FOUND)
        return 0;
    return steering_request_explain_failure(client, "send event files alone",
                                            "`drover pull` fetches them with the outputs", err);
}

static int tensorboard(const struct command_line *line, struct error *err)
{
    const struct tensorboard_options *options = line->options;
    AUTO(client_close) struct client *client = NULL;
    AUTO(run_request_free) struct run_request run = { 0 };
    AUTO(tensorboard_command_free) struct tensorboard_command command = { 0 };
    AUTO_FREE char *folder = NULL;
    if (client_open(command_line_arg(line, 0), options->on, &client, err) < 0 ||
        catch_signals(client->handle, err) < 0 || run_request_fetch(client, &run, err) < 0 ||
        check_version(client, err) < 0 || tensorboard_command_find(&run, &command, err) < 0 ||
        make_folder(&folder, err) < 0)
        return -1;
    client->transfers_end_early = true;
    AUTO_FREE char *dir = path_resolve(folder, client->handle->stored_name);
    AUTO_FREE char *scratch = path_resolve(folder, ".incoming");
    AUTO(event_mirror_free)
    struct event_mirror mirror = {
        .client = client, .spec = run.spec, .dir = dir, .scratch = scratch
    };
    tensorboard_command_add_arguments(&command, dir, &line->user_command);
    int status = show(&mirror, &command, err);
    fs_discard(folder);
    return status;
}

const struct command tensorboard_command = {
    .name = "tensorboard",
    .args = "[RUN] [-- ARGUMENT...]",
    .max_args = 1,
    .takes_words = true,
    .summary = "open your TensorBoard on a run's event files",
    .details = "Copies the tasks' event files to a temporary folder, and runs TensorBoard on it\n"
               "until you press Ctrl-C. Each task is named by its number and its parameters, as\n"
               "in 7_lr=0.01,layers=4. New events are added while the run goes on.\n"
               "\n"
               "TensorBoard comes from your PATH, or else from the run's Python. It listens only\n"
               "on 127.0.0.1. Words after -- are passed on to it:\n"
               "\n"
               "    drover tensorboard digits -- --port 7000\n",
    .options = option_table,
    .options_size = sizeof(struct tensorboard_options),
    .run = tensorboard,
};
