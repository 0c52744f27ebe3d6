/* What an attempt gives the coordinator once its processes are gone: a list of items, the last
 * checkpoint and the output. */
#pragma once

#include "agent/runner/runner_state.h"

/* A success that cannot be handed back whole becomes another ending. */
void upload_results_run(struct runner *runner);
