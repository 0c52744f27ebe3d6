/* Connects the CLI to the coordinator's pod, and starts that pod if necessary. */
#pragma once

#include "platform/kubernetes/run_handle.h"

/* Connects to the control port. A Deployment at zero replicas is scaled up, and a deleted one is
 * created again. It waits for as long as the handle allows and reports why, but fails at once if
 * the pod can never start. `spec` only improves the messages, and may be NULL. */
MUST_CHECK int cluster_connect_coordinator(struct cluster_handle *cluster, const struct spec *spec,
                                           struct connection *connection, struct error *err);
