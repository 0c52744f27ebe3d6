/* Builds the run's status from the coordinator's state. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "coordinator/loaded_run.h"

/* Fills a zeroed status, which must be freed even after an error. It borrows strings from the
 * engine and the revision, so encode it before either changes. */
MUST_CHECK int status_describe(struct loaded_run *run, int64_t now_ms, struct run_status *status,
                               struct error *err);
