#include "platform/kubernetes/reconcile/route_plan.h"

#include "base/clock.h"
#include "platform/kubernetes/reconcile/service_cache.h"

static enum service_route current_route(const struct service_cache *service)
{
    return service_route_of(service->service_object.object);
}

/* Returns NEVER_MS if no replica is ready. */
static int64_t ready_since_ms(const struct worker_cache *cache)
{
    int64_t since_ms = NEVER_MS;
    for (size_t i = 0; i < cache->worker_count; i++)
        if (cached_replica_is_ready(&cache->workers[i]))
            since_ms = MIN(since_ms, cache->workers[i].replica.ready_ms);
    return since_ms;
}

/* A service that is running but has no ready replica holds its clients, whatever the reason. */
static enum service_route goal(const struct worker_cache *cache)
{
    const struct service_cache *service = &cache->service;
    if (service->diverts)
        return ROUTE_BALANCER;
    if (ready_since_ms(cache) != NEVER_MS || !route_plan_needs_balancer(service))
        return ROUTE_REPLICAS;
    return ROUTE_BOTH;
}

enum service_route route_plan_next(const struct worker_cache *cache, int64_t now_ms,
                                   int64_t *wake_ms)
{
    const struct service_cache *service = &cache->service;
    enum service_route current = current_route(service);
    if (!service->service_object.object || !service->pods_listed || service->wanted < 0)
        return current;
    if (service->wanted == 0 && !service->diverts)
        return ROUTE_REPLICAS;
    enum service_route wanted = goal(cache);
    if (wanted == current || (current == ROUTE_REPLICAS && !service->has_balancer))
        return current;
    if (wanted == ROUTE_BOTH || current != ROUTE_BOTH)
        return ROUTE_BOTH;

    int64_t since_ms = MAX(service->route_ms, wanted == ROUTE_REPLICAS ? ready_since_ms(cache) : 0);
    if (now_ms >= since_ms + service->settle_ms)
        return wanted;
    *wake_ms = MIN(*wake_ms, since_ms + service->settle_ms);
    return ROUTE_BOTH;
}

bool route_plan_is_diverted(const struct service_cache *service, int64_t now_ms)
{
    return current_route(service) == ROUTE_BALANCER &&
           now_ms >= service->route_ms + service->settle_ms;
}

bool route_plan_needs_balancer(const struct service_cache *service)
{
    return spec_may_sleep(service->spec) || current_route(service) != ROUTE_REPLICAS;
}
