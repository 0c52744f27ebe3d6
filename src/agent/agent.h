/* The agent's main loop. It runs the attempts that the coordinator assigns, and keeps them and
 * their results while the coordinator is unreachable. */
#pragma once

#include "agent/config.h"
#include "base/error.h"

/* Returns once the agent has been retired or interrupted, or has given up on the coordinator. No
 * task is left running by then. */
MUST_CHECK int agent_run(const struct agent_config *config, struct error *err);
