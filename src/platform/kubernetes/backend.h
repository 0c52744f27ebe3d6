/* Workers as Jobs, one pod each, and a service's replicas as the pods of a Deployment. */
#pragma once

#include "platform/backend.h"
#include "platform/kubernetes/api/client.h"

/* A client for the context and namespace that the spec's profile names. */
MUST_CHECK int kubernetes_connect(const struct spec *spec, struct kube **out, struct error *err);

/* backend_check() for a cluster, from outside it. */
MUST_CHECK int kubernetes_check(const struct backend_config *config, struct capacity *capacity,
                                struct strlist *warnings, struct error *err);

/* The spec and the residence must outlive it. */
NEVER_NULL struct backend *kubernetes_backend_new(const struct backend_config *config);
