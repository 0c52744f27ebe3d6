/* Waits for processes that a command has left behind while they are still writing its files. */
#pragma once

#include "agent/runner/runner_state.h"

/* Returns once none does, or they have rested or gone on for too long. In that case the ending's
 * `detail` and the attempt's log name a file that may be cut short. */
void leftover_writers_await(struct runner *runner);
