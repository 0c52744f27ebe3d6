/* A way from this machine to a service's replicas on a cluster, by the API server's port-forward.
 * It watches their pods itself, so it needs no coordinator. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"

struct service_forward;

/* The client must outlive it. ERR_INVALID if the run has no Service. */
MUST_CHECK int service_forward_open(struct kube *kube, const struct cluster_run *run,
                                    struct service_forward **out, struct error *err);

/* The Service's. */
int service_forward_port(const struct service_forward *gateway);

/* Connects to the next replica that is ready, as kube_port_forward() does. It passes over those
 * that cannot be reached, and waits a while if that leaves none. Any number of threads may call it.
 */
MUST_CHECK int service_forward_connect(struct service_forward *gateway, int *out,
                                       struct error *err);

/* No call may be under way. */
void service_forward_close(struct service_forward *gateway);
DEFINE_AUTO(struct service_forward, service_forward_close)
