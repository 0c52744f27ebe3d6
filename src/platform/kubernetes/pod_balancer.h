/* The balancer in a coordinator's pod, which holds a service's connections while it has no ready
 * replica. It is started only for a service that needs it, and outlives an update of the backend.
 * Call these without the cache's lock. */
#pragma once

#include "platform/backend.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

struct pod_balancer;

/* Starts nothing yet. It borrows the cache. */
NEVER_NULL struct pod_balancer *pod_balancer_new(const struct backend_config *config,
                                                 struct worker_cache *cache);

/* See the operations of the same names in `struct backend_ops`. */
void pod_balancer_set_replicas(struct pod_balancer *balancer,
                               const struct desired_replicas *desired);
struct service_traffic pod_balancer_observe_traffic(struct pod_balancer *balancer,
                                                    struct event_base *events);
void pod_balancer_describe(const struct pod_balancer *balancer, json_t *entry);

/* Leaves the balancer running. Accepts NULL. */
void pod_balancer_free(struct pod_balancer *balancer);
