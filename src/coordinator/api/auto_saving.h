/* What `early_terminate: auto` would have saved in a sweep that has ended without it. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "coordinator/loaded_run.h"

/* Sets the status's `usage.auto_saving`, and adds to `usage.advice` if the saving is large. It
 * replays a sample of bounded size, once for each time that the run ends. A run whose journals
 * cannot be read gets no advice. */
void auto_saving_describe(struct loaded_run *run, struct run_status *status);
