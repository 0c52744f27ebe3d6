#include "agent/rerun/rerun.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/isolation/editable_install.h"
#include "agent/rerun/earlier_results.h"
#include "agent/rerun/foreground.h"
#include "agent/runner/attempt_setup.h"
#include "agent/runner/output_listing.h"
#include "agent/runner/task_spawn.h"
#include "base/fs.h"
#include "base/procfs.h"
#include "base/text.h"
#include "wire/rerun_request.h"

#define MAX_REQUEST_BYTES (256 * MIB)
#define EXIT_NOT_STARTED 127

static void say(const char *text, const char *detail)
{
    AUTO(buf_free) struct buf printable = { 0 };
    text_add_printable(&printable, detail, strlen(detail));
    fprintf(stderr, "%s%s\n", text, buf_str(&printable));
}

static void substitute(const struct strlist *words, const struct strlist *own, struct strlist *out)
{
    if (words->len == 0)
        strlist_add_all(out, own);
    for (size_t i = 0; i < words->len; i++) {
        bool skips_program = text_equal(words->items[i], RERUN_ARGUMENTS_WORD);
        if (!skips_program && !text_equal(words->items[i], RERUN_COMMAND_WORD)) {
            strlist_add(out, words->items[i]);
            continue;
        }
        for (size_t j = skips_program; j < own->len; j++)
            strlist_add(out, own->items[j]);
    }
}

static int run_command(struct runner *runner, const struct strlist *words, struct error *err)
{
    AUTO_FREE char *folder = attempt_files_working_folder(&runner->files);
    if (chdir(folder) < 0)
        return error_errno(err, errno, "enter %s", folder);
    AUTO(strlist_free) struct strlist own_argv = { 0 };
    AUTO(strlist_free) struct strlist own_env = { 0 };
    AUTO(strlist_free) struct strlist variables = { 0 };
    struct assignment filled = attempt_setup_fill_in(&runner->files, &own_argv, &own_env);
    attempt_setup_variables(runner, &variables);

    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO(strlist_free) struct strlist env = { 0 };
    substitute(words, &own_argv, &argv);
    task_command_add_environment(&filled, folder, &variables, &env);
    if (argv.len == 0)
        return error_set(err, ERR_INVALID, "the task's command has no arguments to run");
    pid_t pid;
    if (task_spawn_on_terminal(argv.items, env.items, &pid, err) < 0) {
        say("drover: ", err->message);
        return EXIT_NOT_STARTED;
    }
    int status = foreground_wait(pid, runner->context->fds->signals);
    editable_install_redirect(&runner->files);
    if (status != 0 || python_wandb_exit_code(runner->files.module_log) == 0)
        return status;
    say("drover: the script ended its W&B run with an exit_code, which counts as a failure", "");
    return 1;
}

static int keep_output(const struct attempt_files *files, const char *dir, struct error *err)
{
    AUTO(output_list_free) struct output_list list = { 0 };
    AUTO_FREE char *output = xasprintf("%s/" RERUN_OUTPUT, dir);
    if (outputs_list(files, &list, err) < 0)
        return -1;
    if (list.tree.len == 0)
        return 0;
    if (fs_make_dirs(output, 0777, err) < 0)
        return -1;
    for (size_t i = 0; i < list.tree.len; i++)
        if (tree_link_or_copy(list.sources.items[i], output, &list.tree.entries[i], err) < 0)
            return -1;
    say("Its output is in ", output);
    return 0;
}

static int keep_checkpoint(const struct attempt_files *files, const char *dir, struct error *err)
{
    AUTO_FREE char *checkpoint = xasprintf("%s/" RERUN_CHECKPOINT, dir);
    if (dir_pool_is_empty(files->workspace.checkpoint))
        return 0;
    if (rename(files->workspace.checkpoint, checkpoint) < 0)
        return error_errno(err, errno, "create %s", checkpoint);
    say("Its checkpoint is in ", checkpoint);
    return 0;
}

static int execute(struct runner *runner, const struct rerun_request *request, struct error *err)
{
    bool works_in_place = !runner->files.assignment->snapshot;
    int result = attempt_setup_files(runner, err);
    if (runner->stopping)
        return SHELL_SIGNAL_BASE + SIGINT;
    if (result < 0)
        return -1;
    /* Without a private folder, the command would run in the user's own. */
    if (!runner->files.private_dir)
        return error_set(err, ERR_NOT_FOUND, "%s cannot be entered; put it back",
                         runner->files.assignment->folder);
    if (works_in_place && earlier_results_unlink(&runner->files, request->history, err) < 0)
        return -1;
    int status = run_command(runner, &request->words, err);
    if (status < 0)
        return -1;
    if (keep_output(&runner->files, request->dir, err) < 0 ||
        keep_checkpoint(&runner->files, request->dir, err) < 0)
        return error_wrap(err, "keep its files");
    return status;
}

static int run_assignment(const struct rerun_request *request, const struct assignment *assignment,
                          struct error *err)
{
    AUTO_FD int signals = foreground_open_signals();
    if (signals < 0)
        return error_errno(err, errno, "watch for signals");
    AUTO_FREE char *work_dir = xasprintf("%s/" RERUN_WORK, request->dir);
    const struct agent_config config = { .work_dir = work_dir, .start_dir = "/" };
    const struct runner_fds fds = {
        .control = -1,
        .signals = signals,
        .streams = { [STREAM_STDOUT] = STDOUT_FILENO,
                     [STREAM_STDERR] = STDERR_FILENO,
                     [STREAM_METRIC_FILE] = -1 },
    };
    struct runner_context context = runner_context_new(&config, &fds, NULL);
    struct runner runner = runner_new(&context, assignment);
    int status = execute(&runner, request, err);
    attempt_setup_clean_up(&runner);
    runner_context_free(&context);
    agent_paths_discard(work_dir);
    if (rmdir(request->dir) == 0 && status >= 0)
        say("It left no files.", "");
    return status;
}

int rerun_run(int fd, struct error *err)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    AUTO(buf_free) struct buf encoded = { 0 };
    int result = fs_read(path, MAX_REQUEST_BYTES, &encoded, err);
    close(fd);
    if (result < 0)
        return -1;
    struct rerun_request request = { 0 };
    struct codec codec = { .in = { encoded.data, encoded.len } };
    rerun_request_code(&codec, &request);
    AUTO(message_free) struct message message = { 0 };
    bool is_valid = !codec.failed && request.frame.len > WIRE_HEADER_BYTES &&
                    message_decode(request.frame, &message, err) == 0 &&
                    message.type == MESSAGE_ASSIGN;
    int status = is_valid ? run_assignment(&request, &message.assign, err)
                          : error_set(err, ERR_INVALID, "the request for a rerun is malformed");
    strlist_free(&request.words);
    return status;
}
