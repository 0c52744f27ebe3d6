/* What every call that steers a run has in common. See engine/steering/steering_log.h. */
#pragma once

#include "client/client.h"

/* Returns a new request with `by`, the user's name where it is known, and `change_id`, which lets
 * the coordinator recognise the call if it is repeated. Call run_handle_check_owner() first. */
NEVER_NULL json_t *steering_request_new(const struct client *client);

/* Call after a failed call. If the run's coordinator is too old to know the call, this replaces
 * the error with one that says so, names the `feature` and gives the `remedy`. Returns -1. */
int steering_request_explain_failure(const struct client *client, const char *feature,
                                     const char *remedy, struct error *err);
