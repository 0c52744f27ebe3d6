#include "agent/preload/preloaded_start.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "agent/runner/task_spawn.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/number.h"
#include "base/test_override.h"
#include "base/text.h"

/* modules/_drover_preload/record.py has these names too. */
#define RECORD_FILE "record"
#define MISMATCH_FILE "mismatch"

#define NOT_USED "is not used, so tasks start cold: "

#define LOAD_TIMEOUT_MS (180 * SECOND_MS)
#define FORK_TIMEOUT_MS (10 * SECOND_MS)
#define MAX_FAILURES 3

static const char *modules_folder(const struct runner *runner)
{
    return runner->context->python.of[MODULES_PRELOAD];
}

static char *path_of(const struct runner *runner, const char *file)
{
    return xasprintf("%s/%s", modules_folder(runner), file);
}

PRINTF(2) static void tell_user(struct runner *runner, const char *format, ...)
{
    AUTO(buf_free) struct buf text = { 0 };
    buf_adds(&text, "preload ");
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    struct message notice = { .type = MESSAGE_NOTICE, .notice = text.data };
    struct error gone; /* runner_wait() detects that the agent is gone. */
    if (connection_send(&runner->context->agent, &notice, &gone) < 0)
        return;
}

/* Starts over if the revision, the interpreter or the program is not that of the last attempt. */
static void follow_key(struct runner *runner, const char *setting,
                       const struct python_command *command)
{
    struct preloader *preloader = &runner->context->preloader;
    AUTO(buf_free) struct buf key = { 0 };
    buf_addf(&key, "%s\n%s\n%s", setting, command->words.items[0],
             command->module ? command->module : command->words.items[command->first_argument]);
    for (size_t i = 0; i < command->flags.len; i++)
        buf_addf(&key, "\n%s", command->flags.items[i]);
    if (text_equal(preloader->key, key.data))
        return;
    preloader_free(preloader);
    preloader->key = buf_steal(&key);
    AUTO_FREE char *record = path_of(runner, RECORD_FILE);
    unlink(record);
}

/* Returns PRELOADER_SILENT if the attempt is stopped first. */
static enum preloader_answer await_answer(struct runner *runner, int64_t timeout_ms,
                                          struct buf *text)
{
    struct preloader *preloader = &runner->context->preloader;
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    for (;;) {
        enum preloader_answer answer = preloader_read(preloader, text);
        if (answer == PRELOADER_NOTICE) {
            tell_user(runner, "%s", buf_str(text));
            buf_free(text);
        } else if (answer != PRELOADER_SILENT || runner->stopping) {
            return answer;
        } else if (clock_steady_ms() >= deadline_ms) {
            buf_adds(text, "it did not answer");
            return PRELOADER_FAILED;
        } else {
            runner_wait_for(runner, preloader->fd, deadline_ms);
        }
    }
}

static enum preloader_answer ask(struct runner *runner, const struct preload_request *request,
                                 struct buf *text)
{
    struct preloader *preloader = &runner->context->preloader;
    const int *streams = runner->context->fds->streams;
    bool is_new = !preloader->group;
    struct error err;
    if (is_new && preloader_start(preloader, request, modules_folder(runner), streams, &err) < 0) {
        buf_adds(text, err.message);
        return PRELOADER_FAILED;
    }
    task_streams_reset(streams);
    preloader_send(preloader, request);
    int64_t timeout_ms = is_new ? test_override_int("LOAD_TIMEOUT_MS", LOAD_TIMEOUT_MS)
                                : test_override_int("FORK_TIMEOUT_MS", FORK_TIMEOUT_MS);
    enum preloader_answer answer = await_answer(runner, timeout_ms, text);
    int64_t pid;
    if (answer == PRELOADER_STARTED && number_parse_int(buf_str(text), &pid) && pid > 1)
        runner->group = (pid_t)pid;
    else
        preloader_stop(preloader);
    runner_reap(runner);
    return answer;
}

/* A process that has served before is replaced at once, which takes as long as a cold start. */
static void try_to_fork(struct runner *runner, const struct preload_request *request)
{
    struct preloader *preloader = &runner->context->preloader;
    AUTO(buf_free) struct buf text = { 0 };
    bool has_served = preloader->group != 0;
    enum preloader_answer answer = ask(runner, request, &text);
    if (has_served && (answer == PRELOADER_OUTDATED || answer == PRELOADER_FAILED)) {
        buf_free(&text);
        answer = ask(runner, request, &text);
    }
    preloader->failures = answer == PRELOADER_FAILED ? preloader->failures + 1 : 0;
    preloader->is_off = answer == PRELOADER_NEVER || preloader->failures == MAX_FAILURES;
    if (answer == PRELOADER_NEVER)
        tell_user(runner, NOT_USED "%s", buf_str(&text));
    else if (answer == PRELOADER_FAILED)
        tell_user(runner, "lost its process, so a task starts cold: %s", buf_str(&text));
}

/* Leaves `runner->group` 0 if the attempt is to start cold. */
static void start_if_possible(struct runner *runner, const struct assignment *assignment,
                              const char *folder, struct strlist *variables)
{
    struct preloader *preloader = &runner->context->preloader;
    AUTO(strlist_free) struct strlist env = { 0 };
    task_command_add_environment(assignment, folder, variables, &env);
    AUTO(python_command_free) struct python_command command = { 0 };
    if (!python_command_parse(&assignment->argv, &env, &command)) {
        tell_user(runner, NOT_USED "it needs a command like `python "
                                   "train.py` or `python -m package`");
        return;
    }
    for (size_t i = 0; i < command.variables.len; i++)
        strlist_putenv(&env, command.variables.items[i]);
    const char *setting = strlist_getenv(&assignment->env, PRELOAD_VARIABLE);
    follow_key(runner, setting, &command);
    if (preloader->is_off)
        return;

    const char *words = setting + strcspn(setting, " ");
    bool is_auto = text_equal(words, " auto");
    AUTO_FREE char *record = path_of(runner, RECORD_FILE);
    if (is_auto && access(record, F_OK) < 0) {
        if (preloader->has_full_record)
            tell_user(runner, NOT_USED "Python does not load drover's sitecustomize; if the "
                                       "command sets PYTHONPATH, set it in `env` instead");
        strlist_addf(variables, RECORD_VARIABLE "=%s", modules_folder(runner));
        return;
    }
    struct preload_request request = { &command, &env, folder, words,
                                       is_auto && !preloader->has_full_record };
    try_to_fork(runner, &request);
}

int preloaded_start(struct runner *runner, const struct assignment *assignment, const char *folder,
                    struct strlist *variables, struct error *err)
{
    start_if_possible(runner, assignment, folder, variables);
    if (runner->group || runner->stopping)
        return 0;
    runner->childless = false;
    return task_command_start(assignment, folder, variables, runner->context->fds->streams,
                              &runner->group, err);
}

void preloaded_finish(struct runner *runner)
{
    struct preloader *preloader = &runner->context->preloader;
    preloader->has_full_record |= runner_has_succeeded(runner);
    if (!preloader->group)
        return;
    AUTO_FREE char *path = path_of(runner, MISMATCH_FILE);
    AUTO(buf_free) struct buf text = { 0 };
    struct error why;
    if (fs_read(path, KIB, &text, &why) < 0)
        return;
    unlink(path);
    if (runner->ending.outcome != OUTCOME_SIGNALLED || runner->ending.code != SIGKILL)
        return;
    error_record(&why, ERR_CONFLICT, "%s", buf_str(&text));
    runner->ending.outcome = OUTCOME_LOST;
    runner->ending.detail = runner_keep_text(runner, &why);
}
