#include "agent/runner_watchdog.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"

#define CHECK_EVERY_MS SECOND_MS

/* Checks are counted rather than seconds, because the agent may have been stopped too. */
#define FROZEN_AFTER_CHECKS 4

/* A subprocess is a fork of the runner, so it has the runner's name. A stopped task is left
 * alone: that is the user's choice, and `timeout` still applies. */
static pid_t find_stopped(pid_t runner, struct proc_activity *activity)
{
    struct proc_activity own = proc_read_activity(runner);
    *activity = own;
    if (own.state == PROC_STOPPED)
        return runner;
    size_t count;
    AUTO_FREE pid_t *children = proc_list_children(runner, &count);
    for (size_t i = 0; i < count; i++) {
        *activity = proc_read_activity(children[i]);
        if (activity->state == PROC_STOPPED && text_equal(activity->name, own.name))
            return children[i];
    }
    return 0;
}

static void check(struct runner_watchdog *watchdog, pid_t runner)
{
    struct proc_activity activity;
    pid_t stopped = find_stopped(runner, &activity);
    bool is_same = stopped == watchdog->stopped && activity.switches == watchdog->switches;
    watchdog->stopped_checks = is_same ? watchdog->stopped_checks + 1 : 1;
    watchdog->stopped = stopped;
    watchdog->switches = activity.switches;
    if (!stopped || watchdog->stopped_checks < FROZEN_AFTER_CHECKS)
        return;
    kill(runner, SIGKILL);
    kill(stopped, SIGKILL); /* A subprocess may still hold the runner's socket. */
    watchdog->has_killed = true;
}

int64_t runner_watchdog_tick(struct runner_watchdog *watchdog, pid_t runner)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms < watchdog->check_at_ms)
        return watchdog->check_at_ms;
    if (watchdog->check_at_ms) /* The first check is delayed, so that a short attempt needs none. */
        check(watchdog, runner);
    watchdog->check_at_ms = now_ms + CHECK_EVERY_MS;
    return watchdog->check_at_ms;
}

void runner_watchdog_await_exit(pid_t runner)
{
    int status;
    while (waitpid(runner, &status, WUNTRACED) == runner && WIFSTOPPED(status))
        kill(runner, SIGKILL);
}
