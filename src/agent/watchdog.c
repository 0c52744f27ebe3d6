#include "agent/watchdog.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"

#define LOOK_EVERY_MS SECOND_MS

/* Looks are counted rather than seconds, since the agent may have been frozen as well. */
#define FROZEN_AFTER_LOOKS 4

/* A helper is a fork of the runner, so it has the runner's name. A task that is stopped is its
 * user's affair, and subject to `timeout`. */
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

static void look(struct watchdog *watchdog, pid_t runner)
{
    struct proc_activity activity;
    pid_t stopped = find_stopped(runner, &activity);
    bool is_same = stopped == watchdog->stopped && activity.switches == watchdog->switches;
    watchdog->looks = is_same ? watchdog->looks + 1 : 1;
    watchdog->stopped = stopped;
    watchdog->switches = activity.switches;
    if (!stopped || watchdog->looks < FROZEN_AFTER_LOOKS)
        return;
    kill(runner, SIGKILL);
    kill(stopped, SIGKILL); /* A helper may still hold the runner's socket. */
    watchdog->has_killed = true;
}

int64_t watchdog_tend(struct watchdog *watchdog, pid_t runner)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms < watchdog->look_at_ms)
        return watchdog->look_at_ms;
    if (watchdog->look_at_ms) /* A short attempt costs no look. */
        look(watchdog, runner);
    watchdog->look_at_ms = now_ms + LOOK_EVERY_MS;
    return watchdog->look_at_ms;
}

void watchdog_await_exit(pid_t runner)
{
    int status;
    while (waitpid(runner, &status, WUNTRACED) == runner && WIFSTOPPED(status))
        kill(runner, SIGKILL);
}
