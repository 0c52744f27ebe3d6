/* The setup that a rendered run's coordinator does for itself. For other runs the CLI does it. */
#pragma once

#include "platform/kubernetes/coordinator_in_pod.h"

/* Reads the submission, creates the token and the TLS keys if there are none, stores the agent and
 * the user's secrets where workers find them, and makes the root ConfigMap the owner of all applied
 * objects. If the manifests are another project's, it only reads the run's Secret. It sets
 * `root`, `submission_map`, `token`, `tls_key`, `variables`, `missing_keys` and
 * `manifests_refusal`. It may be called again. */
MUST_CHECK int rendered_run_setup(struct coordinator_in_pod *in_pod, struct error *err);
