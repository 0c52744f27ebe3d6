/* The load balancer of a service on this machine. */
#pragma once

#include "platform/backend.h"

/* The balancer is told of a change at once, but on a busy machine it may not run at once. */
#define SERVICE_SETTLE_MS 300

struct local_service;

/* ERR_INVALID if the balancer cannot listen on `serve.port`. */
MUST_CHECK int local_service_check_port(const struct backend_config *config,
                                        struct strlist *warnings, struct error *err);

/* Starts nothing yet. */
NEVER_NULL struct local_service *local_service_new(const struct backend_config *config);

/* See the operations of the same names in `struct backend_ops`. */
void local_service_set_replicas(struct local_service *service,
                                const struct desired_replicas *desired);
struct service_traffic local_service_observe_traffic(struct local_service *service,
                                                     struct event_base *events);
void local_service_describe(const struct local_service *service, json_t *entry);
void local_service_clean_up(struct local_service *service);

/* Replaces the balancer if it has died. */
void local_service_supervise(struct local_service *service);

/* Leaves the balancer running. */
void local_service_free(struct local_service *service);
