/* Waits for background processes that a command left behind, while they are still writing its
 * files. */
#pragma once

#include "agent/runner/runner_state.h"

/* Returns once no file is open for writing, or the writers have been idle or slow for too long.
 * In the second case, the ending's `detail` and the attempt's log name a file that may be
 * incomplete. */
void leftover_writers_await(struct runner *runner);
