/* Checks that a namespace's NetworkPolicies let a sleeping service wake. Its clients must be able
 * to reach its coordinator's pod as they reach its replicas, and that pod must be able to reach the
 * replicas. What a policy says of other namespaces or of addresses is taken to allow this. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "spec/spec.h"

/* ERR_INVALID, with a policy's name, if they do not. It passes any run that never sleeps, and any
 * user who may not list policies. */
MUST_CHECK int sleep_network_check(struct kube *kube, const struct cluster_run *run,
                                   const struct spec *spec, struct error *err);

/* The same for an array of policies, without I/O. */
MUST_CHECK int sleep_network_check_policies(const json_t *policies, const struct cluster_run *run,
                                            const struct spec *spec, struct error *err);
