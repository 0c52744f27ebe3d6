/* The Service in front of a service's replicas. It has the run's own name, so that other pods can
 * be told where to find it before it exists. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "spec/spec.h"

/* True if a Service can have this name. */
bool cluster_service_is_dns_label(const char *name);

/* ERR_INVALID if no Service can have the name, and ERR_CONFLICT if one has it already. It does
 * nothing unless the spec is a service's. */
MUST_CHECK int cluster_service_check_name(struct kube *kube, const struct spec *spec,
                                          const char *name, struct error *err);

/* Creates the Service, or updates its type and port and keeps its IP address and its route.
 * ERR_INVALID if the Service is refused, or if sleep_network_check() fails. It does nothing unless
 * the spec is a service's. */
MUST_CHECK int cluster_service_apply(struct kube *kube, const struct cluster_run *run,
                                     const struct spec *spec, struct error *err);

/* Gives a new reference to the Service, or NULL if the run has none. */
MUST_CHECK int cluster_service_find(struct kube *kube, const struct cluster_run *run, json_t **out,
                                    struct error *err);
