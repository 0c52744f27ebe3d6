#pragma once

#include "base/error.h"
#include "platform/kubernetes/names.h"

/* Owns the run in `run_dir` until it is at rest and no client is left. `client_fd` is a connection
 * to the first client, which is sent a verdict on the start: ERR_TRANSIENT if another coordinator
 * has the run. Only what cannot be told to that client is returned as an error. */
MUST_CHECK int coordinator_run(const char *run_dir, int client_fd, struct error *err);

/* Owns the run on this pod's volume, taking it over unasked if it should be going. Once it has been
 * at rest and unwanted for a while, this scales its own Deployment to zero. */
MUST_CHECK int coordinator_reside(const struct cluster_run *run, struct error *err);
