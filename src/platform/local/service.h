/* What a service has on this machine beside its workers: a balancer, and its replicas' ports. */
#pragma once

#include "platform/backend.h"

/* The balancer learns of a lineup at once, but on a busy machine it may not run at once. */
#define SERVICE_SETTLE_MS 300

struct service;

/* Whether the balancer can have `serve.port`; see backend_check(). */
MUST_CHECK int service_check_port(const struct backend_config *config, struct strlist *warnings,
                                  struct error *err);

/* Starts nothing yet. */
NEVER_NULL struct service *service_new(const struct backend_config *config);

/* These are the backend's calls of the same names. */
void service_set_replicas(struct service *service, const struct desired_replicas *desired_replicas);
void service_describe(const struct service *service, json_t *entry);
void service_tidy(struct service *service);

/* Replaces the balancer if it has died. */
void service_tend(struct service *service);

/* Disturbs no traffic. */
void service_free(struct service *service);
