/* The backend that runs each worker as a Job with one pod, and a service's replicas as a
 * Deployment. */
#pragma once

#include "platform/backend.h"
#include "platform/kubernetes/api/client.h"

/* Opens a client for the context and namespace that the spec's profile names. */
MUST_CHECK int kubernetes_connect(const struct spec *spec, struct kube **out, struct error *err);

/* ERR_INVALID, with its place in the file, if `environment` lacks a secret or a variable, or has a
 * value that a pod cannot take. */
MUST_CHECK int kubernetes_check_environment(const struct spec *spec,
                                            const struct strlist *environment, struct error *err);

/* Checks the run against the cluster, from outside the cluster. */
MUST_CHECK int kubernetes_backend_check(const struct backend_config *config,
                                        struct capacity *capacity, struct strlist *warnings,
                                        struct error *err);

/* The config's spec and host must outlive the backend. */
MUST_CHECK int kubernetes_backend_open(const struct backend_config *config,
                                       struct strlist *warnings, struct backend **out,
                                       struct error *err);
