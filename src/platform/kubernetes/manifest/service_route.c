#include "platform/kubernetes/manifest/service_route.h"

#include "base/text.h"
#include "platform/kubernetes/names.h"

enum service_route service_route_of(const json_t *service)
{
    const char *part = json_get_text(json_at(service, "spec.selector"), LABEL_PART);
    if (service && !part)
        return ROUTE_BOTH;
    return text_equal(part, PART_COORDINATOR) ? ROUTE_BALANCER : ROUTE_REPLICAS;
}

void service_route_set(json_t *service, enum service_route route)
{
    static const char *const parts[] = {
        [ROUTE_REPLICAS] = PART_REPLICA, [ROUTE_BOTH] = NULL, [ROUTE_BALANCER] = PART_COORDINATOR
    };
    json_object_set_new(json_at(service, "spec.selector"), LABEL_PART, json_text(parts[route]));
}

void service_route_keep(json_t *service)
{
    json_object_del(json_at(service, "spec.selector"), LABEL_PART);
}
