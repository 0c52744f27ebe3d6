/* Whether `resume --trials` would give a finished sweep anything to do. */
#pragma once

#include "client/client.h"
#include "coordinator/api_types/run_status.h"

/* `spec` has the new `run_cap`. ERR_INVALID if the sweep has that many trials, or every one that
 * its space holds, or has come to the end of its `budget` or to its target. Any other run passes.
 */
MUST_CHECK int extra_trials_check(struct client *client, const struct run_status *status,
                                  const struct spec *spec, struct error *err);
