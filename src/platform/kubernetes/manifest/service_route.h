/* Which pods a service's Service selects. The `admin` role may write neither Endpoints nor
 * EndpointSlices, so the selector is all that drover changes. The Service targets the port named
 * POD_SERVING_PORT, which in the coordinator's pod is its balancer's, so none of the coordinator's
 * own ports is ever behind it. */
#pragma once

#include "base/json.h"

enum service_route {
    ROUTE_REPLICAS,
    ROUTE_BOTH,
    ROUTE_BALANCER,
};

/* ROUTE_REPLICAS for a NULL Service. */
enum service_route service_route_of(const json_t *service);

/* Turns a Service from manifest_replica_service() into a merge patch that sets the route. */
void service_route_set(json_t *service, enum service_route route);

/* Turns it into one that leaves the route to the coordinator. */
void service_route_keep(json_t *service);
