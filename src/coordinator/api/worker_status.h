/* Builds the part of a status that is about workers: their resource use, autoscaling, and the
 * service that they run. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "coordinator/loaded_run.h"

MUST_CHECK int worker_status_describe(const struct loaded_run *run, int64_t now_ms,
                                      struct run_status *status, struct error *err);
