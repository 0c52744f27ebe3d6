/* The part of a run's status that describes `finish`. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "coordinator/loaded_run.h"

/* Fills in the status's `finish`. */
MUST_CHECK int finish_status_describe(const struct loaded_run *run, struct run_status *status,
                                      struct error *err);
