/* The run's Secret: its token, the file's `secrets`, and the variables that only the coordinator
 * gets: those that placeholders name, and Redis's password. */
#pragma once

#include "platform/kubernetes/run_handle.h"

/* Both take the values from this shell, and set `cluster->variables`. */

MUST_CHECK int run_secret_create(struct cluster_handle *cluster, const struct spec *spec,
                                 struct error *err);

/* What this shell lacks keeps its value. ERR_INVALID if the file needs one that neither has. A
 * service gets a new edition if a value has changed, and its site's `changed_secrets` says which.
 */
MUST_CHECK int run_secret_update(struct cluster_handle *cluster, const struct spec *spec,
                                 struct error *err);
