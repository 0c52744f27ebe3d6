/* Kills a runner that stays stopped, or whose subprocess does. The agent then kills the
 * attempt's other processes, as it does after any runner's death. */
#pragma once

#include "base/procfs.h"

/* One for each runner. Zero it for each new attempt. */
struct runner_watchdog {
    int64_t check_at_ms;
    pid_t stopped; /* the process that was stopped at the last check, or 0 */
    int64_t switches;
    int stopped_checks; /* consecutive checks at which it was stopped and had not run in between */
    bool has_killed;
};

/* Call this while the runner has an attempt. Returns the time of the next call. */
int64_t runner_watchdog_tick(struct runner_watchdog *watchdog, pid_t runner);

/* Waits for a runner to exit after runner_slot_close(), and kills it if it is stopped. */
void runner_watchdog_await_exit(pid_t runner);
