/* Creates and updates a run's objects on its cluster, from the CLI. */
#pragma once

#include "platform/kubernetes/run_handle.h"

/* Creates the objects, waits for the coordinator's pod, and uploads this program to it. After a
 * failure the caller must remove the run. */
MUST_CHECK int provision_run(struct cluster_handle *cluster, const struct spec *spec,
                             struct error *err);

/* Checks the spec again, and brings the Secret, the Services and the size of the claim up to date.
 */
MUST_CHECK int provision_update(struct cluster_handle *cluster, const struct spec *spec,
                                struct error *err);
