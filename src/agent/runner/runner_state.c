#include "agent/runner/runner_state.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/runner/reaper.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/procfs.h"
#include "wire/worker_grace.h"

/* The last sixth of the worker's own grace period is left for the commit. */
static int64_t interrupt_grace_ms(void)
{
    const char *text = getenv(WORKER_GRACE_VARIABLE);
    int64_t grace_s;
    if (!text || !number_parse_int(text, &grace_s) || grace_s < 0 || grace_s > INT32_MAX)
        grace_s = WORKER_DEFAULT_GRACE_S;
    return grace_s * SECOND_MS * 5 / 6;
}

void runner_stop(struct runner *runner, enum outcome outcome, int64_t grace_ms)
{
    runner->kill_at_ms = MIN(runner->kill_at_ms, clock_steady_ms() + grace_ms);
    if (runner->stopping || runner->exited)
        return;
    runner->stopping = true;
    runner->ending.outcome = outcome;

    /* The worker is in no hurry, and the task may not run again. */
    bool awaits_save = runner->awaits_save || outcome == OUTCOME_TIMED_OUT;
    runner->terminate_by_ms = clock_steady_ms() + (awaits_save ? grace_ms / 2 : 0);
    runner_terminate(runner);
}

void runner_freeze(struct runner *runner)
{
    kill(-runner->group, SIGSTOP);
    if (!runner->abandoned && !runner->files.assignment->serving.port)
        partial_save_record_signal(&runner->at_signal, &runner->files.checkpoint);
}

void runner_terminate(struct runner *runner)
{
    if (!runner->terminate_by_ms || !runner->group)
        return;
    runner_freeze(runner);
    if (clock_steady_ms() >= runner->terminate_by_ms ||
        !attempt_files_are_being_saved(&runner->files)) {
        kill(-runner->group, SIGTERM);
        runner->terminate_by_ms = 0;
    }
    kill(-runner->group, SIGCONT);
}

const char *runner_keep_text(struct runner *runner, const struct error *err)
{
    runner->failure = *err;
    return runner->failure.message;
}

void runner_fail(struct runner *runner, const struct error *err)
{
    runner->ending.outcome = err->kind == ERR_NO_SPACE ? OUTCOME_NO_SPACE : OUTCOME_BROKEN;
    runner->ending.detail = runner_keep_text(runner, err);
}

void runner_reap(struct runner *runner)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == runner->subprocess.pid) {
            runner->subprocess.pid = 0;
            runner->subprocess.status = status;
        } else if (pid == runner->group && !runner->exited) {
            runner->exited = true;
            runner->was_killed = !WIFEXITED(status) || WEXITSTATUS(status) > SHELL_SIGNAL_BASE;
            if (runner->ending.outcome != OUTCOME_BAD_FOLDER)
                runner->ending.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
            if (!runner->stopping)
                runner->ending.outcome = WIFEXITED(status) ? OUTCOME_EXITED : OUTCOME_SIGNALLED;
        } else {
            exec_sessions_reaped(runner, pid);
        }
    }
    pid_t preloader = runner->context->preloader.group;
    runner->childless = pid < 0 || (preloader && !reaper_has_children_outside(preloader));
}

/* A grace period of 0 also abandons the files, unless `keep_output` is set. */
static void take_cancellation(struct runner *runner, const struct cancellation *cancel)
{
    runner->keeps_output |= cancel->keep_output;
    if (cancel->keep_output || cancel->awaits_save) {
        runner->awaits_save = true;
        runner_reap(runner); /* The task may have exited right after the report that ended it. */
    } else if (cancel->grace_ms == 0) {
        runner->abandoned = true;
    }
    runner_stop(runner, OUTCOME_CANCELLED, cancel->grace_ms);
}

static void handle_message(struct runner *runner)
{
    struct error gone;
    const struct message *message = &runner->context->agent.message;
    if (connection_receive(&runner->context->agent, &gone) < 0) {
        runner->abandoned = true;
        runner_stop(runner, OUTCOME_LOST, 0);
    } else if (message->type == MESSAGE_EXEC_SESSION) {
        exec_sessions_open(runner, message->exec_session);
    } else if (message->type == MESSAGE_CANCEL) {
        take_cancellation(runner, &message->cancel);
    } else if (message->type == MESSAGE_TIME_LIMIT) {
        runner->timeout_ms = message->time_limit.timeout_ms;
    } else {
        runner_stop(runner, OUTCOME_INTERRUPTED, interrupt_grace_ms());
    }
}

/* Returns true if there were signals. */
static bool wait_and_handle(struct runner *runner, int fd, int64_t deadline_ms)
{
    struct pollfd fds[] = {
        { runner->abandoned ? -1 : runner->context->fds->control, POLLIN, 0 },
        { runner->context->fds->signals, POLLIN, 0 },
        { fd, POLLIN, 0 },
    };
    if (poll(fds, ARRAY_LEN(fds), clock_timeout_ms(deadline_ms)) <= 0)
        return false;
    if (fds[0].revents)
        handle_message(runner);
    if (!fds[1].revents)
        return false;
    struct signalfd_siginfo signals[8];
    ssize_t got = read(fds[1].fd, signals, sizeof(signals));
    for (ssize_t i = 0; i < got / (ssize_t)sizeof(signals[0]); i++)
        if (signals[i].ssi_signo != SIGCHLD)
            runner_stop(runner, OUTCOME_INTERRUPTED, interrupt_grace_ms());
    return true;
}

void runner_wait(struct runner *runner, int64_t deadline_ms)
{
    if (wait_and_handle(runner, -1, deadline_ms))
        runner_reap(runner);
}

void runner_wait_for(struct runner *runner, int fd, int64_t deadline_ms)
{
    wait_and_handle(runner, fd, deadline_ms);
}

int runner_run_subprocess(struct runner *runner, subprocess_fn *function, const bool *give_up,
                          struct error *err)
{
    /* The child closes the control socket, which would otherwise hide the runner's death from
     * the agent. */
    if (subprocess_start(&runner->subprocess, function, &runner->files,
                         runner->context->fds->control, err) < 0)
        return -1;
    while (runner->subprocess.pid && !*give_up)
        runner_wait(runner, NEVER_MS);
    return subprocess_finish(&runner->subprocess, err);
}

bool runner_has_succeeded(const struct runner *runner)
{
    return runner->ending.outcome == OUTCOME_EXITED && runner->ending.code == 0;
}
