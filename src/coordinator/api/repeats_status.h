/* The parts of a run's status that belong to `repeats` and `confirm`. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "engine/state.h"

/* Fills in `repeats`, and makes `best`, which describes a task, describe that task's trial. Does
 * nothing for a run without `repeats`. */
void repeats_status_describe(const struct engine *engine, struct run_status *status);
