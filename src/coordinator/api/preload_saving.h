/* What `preload: auto` would have saved in a sweep that has ended without it. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "coordinator/loaded_run.h"

/* Sets the status's `usage.preload_saving`, and adds to `usage.advice` if starting took much of the
 * trials' time and the saving is large. The times come from agent/runner/startup_timer.h. */
void preload_saving_describe(const struct loaded_run *run, struct run_status *status);
