/* What a rendered run's coordinator does for itself, where for any other run the CLI has done it.
 */
#pragma once

#include "platform/kubernetes/in_cluster.h"

/* Reads the papers, makes the token if there is none, stores the agent and the user's secrets where
 * workers find them, and has the root own all that was applied. It sets the residence's `root`,
 * `papers`, `token`, `variables` and root uid, and may be repeated. */
MUST_CHECK int bootstrap_settle(struct in_cluster *in_cluster, struct error *err);
