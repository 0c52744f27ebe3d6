#include "agent/exec/exec_sessions.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/exec/exec_host.h"
#include "agent/preload/preloaded_start.h"
#include "agent/runner/runner_state.h"
#include "agent/runner/task_spawn.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

/* A host that has not ended by then is killed, and its processes count as the task's leftovers. */
#define END_WITHIN_MS (2 * SECOND_MS)

/* Python would write to the attempt's own records through these. */
static bool is_for_task_only(const char *entry)
{
    return text_after(entry, MODULES_LOG_VARIABLE "=") || text_after(entry, STARTUP_VARIABLE "=") ||
           text_after(entry, RECORD_VARIABLE "=");
}

static void add_variables(const struct runner *runner, struct strlist *env)
{
    const struct exec_sessions *sessions = &runner->exec_sessions;
    AUTO(strlist_free) struct strlist all = { 0 };
    task_command_add_environment(sessions->assignment, sessions->folder, sessions->variables, &all);
    for (size_t i = 0; i < all.len; i++)
        if (!is_for_task_only(all.items[i]))
            strlist_add(env, all.items[i]);
    AUTO_FREE char *pid = xasprintf("DROVER_TASK_PID=%d", (int)runner->group);
    strlist_putenv(env, pid);
}

static _Noreturn void run_host(const struct runner *runner, struct exec_session session)
{
    const struct runner_context *context = runner->context;
    prctl(PR_SET_NAME, EXEC_HOST_NAME);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    struct strlist env = { 0 };
    add_variables(runner, &env);
    if (fd_close_private(&context->fds->signals, 1))
        exec_host_serve(context->config, session, &env, context->fds->signals);
    _exit(0);
}

static enum exec_refusal start_host(struct runner *runner, struct exec_session session)
{
    struct exec_sessions *sessions = &runner->exec_sessions;
    if (!sessions->assignment || runner->exited)
        return runner->group ? EXEC_ENDED : EXEC_NOT_STARTED;

    /* A script that has reported has loaded whatever it resumes from. Before that, a read may be
     * the one that shows it. */
    read_watch_ignore_reads(runner->files.reads, !session.has_reported);
    append_watch_ignore_reads(&runner->files.appends);
    pid_t pid = fork();
    if (pid == 0)
        run_host(runner, session);
    PUSH(sessions->hosts, sessions->count, pid);
    if (pid > 0)
        return EXEC_ACCEPTED;
    exec_sessions_reaped(runner, pid);
    return EXEC_NO_PROCESS;
}

void exec_sessions_open(struct runner *runner, struct exec_session session)
{
    struct message answer = { .type = MESSAGE_EXEC_SESSION, .exec_session = session };
    struct error gone; /* runner_wait() detects that the agent is gone. */
    answer.exec_session.refusal = start_host(runner, session);
    if (answer.exec_session.refusal != EXEC_ACCEPTED &&
        connection_send(&runner->context->agent, &answer, &gone) < 0)
        return;
}

void exec_sessions_reaped(struct runner *runner, pid_t pid)
{
    struct exec_sessions *sessions = &runner->exec_sessions;
    size_t index = 0;
    while (index < sessions->count && sessions->hosts[index] != pid)
        index++;
    if (index == sessions->count)
        return;
    sessions->hosts[index] = sessions->hosts[--sessions->count];
    if (sessions->count > 0)
        return;
    read_watch_heed_reads(runner->files.reads);
    append_watch_heed_reads(&runner->files.appends);
}

static void signal_and_wait(struct runner *runner, int signal)
{
    const struct exec_sessions *sessions = &runner->exec_sessions;
    if (sessions->count == 0)
        return;
    for (size_t i = 0; i < sessions->count; i++)
        kill(sessions->hosts[i], signal);
    int64_t deadline_ms = clock_steady_ms() + END_WITHIN_MS;
    while (sessions->count > 0 && clock_steady_ms() < deadline_ms)
        runner_wait(runner, deadline_ms);
}

void exec_sessions_end(struct runner *runner)
{
    struct exec_sessions *sessions = &runner->exec_sessions;
    sessions->assignment = NULL;
    signal_and_wait(runner, SIGTERM);
    signal_and_wait(runner, SIGKILL);
    free(sessions->hosts);
    *sessions = (struct exec_sessions){ 0 };
}
