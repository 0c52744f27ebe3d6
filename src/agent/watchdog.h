/* Finds a runner that is frozen, or whose helper process is, and kills it. The agent then ends the
 * rest of the attempt's processes, as after any runner's death. */
#pragma once

#include "base/procfs.h"

/* One for each runner. Zero it for each new attempt. */
struct watchdog {
    int64_t look_at_ms;
    pid_t stopped; /* the process that was stopped at the last look, or 0 */
    int64_t switches;
    int looks; /* in a row at which it was stopped, and had not run since the one before */
    bool has_killed;
};

/* Call while the runner has an attempt. Returns when it next needs a call. */
int64_t watchdog_tend(struct watchdog *watchdog, pid_t runner);

/* Waits until a runner that has been told to exit has, and kills it if it is stopped. */
void watchdog_await_exit(pid_t runner);
