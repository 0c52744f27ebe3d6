/* Sets a run up on its cluster. */
#pragma once

#include "platform/kubernetes/run_handle.h"

/* Creates its objects, waits for the coordinator's pod, and sends that this program. The caller
 * removes what a failure leaves. */
MUST_CHECK int provision_run(struct cluster_handle *cluster, const struct spec *spec,
                             struct error *err);

/* Checks the spec again, and brings the Secret, the Services and the size of the claim up to date.
 */
MUST_CHECK int provision_again(struct cluster_handle *cluster, const struct spec *spec,
                               struct error *err);
