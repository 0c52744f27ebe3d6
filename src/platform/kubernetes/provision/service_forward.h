/* A tunnel to a service's replicas through the API server's port-forward. It watches their pods
 * itself, so it needs no coordinator, except to wake a service that sleeps. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "platform/service_tunnel.h"

/* The client and the run must outlive the tunnel. ERR_INVALID if the run has no Service. */
MUST_CHECK int service_forward_open(struct kube *kube, const struct cluster_run *run,
                                    struct service_tunnel **out, struct error *err);
