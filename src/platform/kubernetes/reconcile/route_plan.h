/* Moves a service's connections between its replicas and the balancer in its coordinator's pod.
 * Each node's proxy follows a change of the Service in its own time, and nothing reports when all
 * have. So the Service selects both for a while before it drops either. Nothing here does I/O. Hold
 * the cache's lock. */
#pragma once

#include "platform/kubernetes/reconcile/worker_cache.h"

/* Returns the route that the Service should have now. If that may change with time alone, it lowers
 * `wake_ms` to that time. */
enum service_route route_plan_next(const struct worker_cache *cache, int64_t now_ms,
                                   int64_t *wake_ms);

/* True if the Service has selected only the balancer for so long that every node knows. */
bool route_plan_is_diverted(const struct service_cache *service, int64_t now_ms);

/* True if the Service sends connections to the balancer, or may come to. */
bool route_plan_needs_balancer(const struct service_cache *service);
