/* Finds the coordinator's pod, or brings one back. */
#pragma once

#include "platform/kubernetes/run_handle.h"

/* Gives a connection to its control port. A coordinator that has scaled itself to zero is woken,
 * and a Deployment that has been deleted is made again. It waits as the site's patience says, tells
 * why, and fails at once if the pod can never start. `spec` only improves what it tells, and may be
 * NULL. */
MUST_CHECK int cluster_connect_coordinator(struct cluster_handle *cluster, const struct spec *spec,
                                           struct connection *connection, struct error *err);
