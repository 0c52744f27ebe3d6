/* Checks that `resume --trials` would give a finished sweep something to do. */
#pragma once

#include "client/client.h"
#include "coordinator/api_types/run_status.h"

/* `spec` has the new `run_cap`. Fails with ERR_INVALID if the sweep already has that many trials,
 * has exhausted its search space or its `budget`, or has reached its target. It succeeds for any
 * run but a finished sweep. */
MUST_CHECK int extra_trials_check(struct client *client, const struct run_status *status,
                                  const struct spec *spec, struct error *err);
