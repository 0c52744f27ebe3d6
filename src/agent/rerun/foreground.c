#include "agent/rerun/foreground.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/runner/reaper.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/procfs.h"

#define LEFTOVER_GRACE_MS SECOND_MS

/* A wrapper may die of a signal while the trainer under it is still saving. Another signal ends
 * the wait for it. */
#define SAVE_GRACE_MS (30 * SECOND_MS)

struct foreground {
    pid_t command;
    int signal_fd;
    int status; /* -1 while the command runs */
    bool childless;
};

int foreground_open_signals(void)
{
    static const int watched[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_LEN(watched); i++)
        sigaddset(&set, watched[i]);
    sigset_t blocked = set;
    sigaddset(&blocked, SIGPIPE);
    signal(SIGCHLD, SIG_DFL); /* If the caller ignored it, there would be no status to wait for. */
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    reaper_adopt_orphans();
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void reap(struct foreground *foreground)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == foreground->command)
            foreground->status = proc_shell_status(status);
    foreground->childless = pid < 0;
}

/* The terminal's keys signal the whole group, but its hang-up only the leader of the session. */
static bool reached_the_command(const struct signalfd_siginfo *info)
{
    return info->ssi_code == SI_KERNEL && info->ssi_signo != SIGHUP;
}

/* Returns false if the deadline has passed, or if a signal other than SIGCHLD has come. */
static bool wait_for_exits(struct foreground *foreground, int64_t deadline_ms)
{
    struct pollfd signals = { foreground->signal_fd, POLLIN, 0 };
    if (poll(&signals, 1, clock_timeout_ms(deadline_ms)) == 0)
        return false;
    bool only_exits = true;
    for (struct signalfd_siginfo info; read(signals.fd, &info, sizeof(info)) > 0;) {
        only_exits = only_exits && info.ssi_signo == SIGCHLD;
        if (info.ssi_signo != SIGCHLD && !reached_the_command(&info))
            reaper_signal((int)info.ssi_signo);
    }
    reap(foreground);
    return only_exits;
}

static void wait_for_leftovers(struct foreground *foreground, int64_t duration_ms)
{
    int64_t deadline_ms = clock_steady_ms() + duration_ms;
    while (!foreground->childless && wait_for_exits(foreground, deadline_ms))
        continue;
}

int foreground_wait(pid_t command, int signal_fd)
{
    struct foreground foreground = { .command = command, .signal_fd = signal_fd, .status = -1 };
    while (foreground.status < 0)
        wait_for_exits(&foreground, NEVER_MS);
    if (foreground.status > SHELL_SIGNAL_BASE)
        wait_for_leftovers(&foreground, SAVE_GRACE_MS);
    if (!foreground.childless) {
        reaper_signal(SIGTERM);
        wait_for_leftovers(&foreground, LEFTOVER_GRACE_MS);
        reaper_kill(NULL, 0);
    }
    return foreground.status;
}
