/* Refuses, before anything is printed, a name that manifests could not take in the cluster. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/platform.h"

/* ERR_CONFLICT if the name belongs to something that the request may not update. Any other error
 * means that the cluster has not answered.
 *
 * `*project_key` is the request's project_identity_key(). If a plain service's own Deployment
 * exists, it is replaced by the key in that selector, which cannot change. That is NULL if release
 * 0.1.0 rendered the Deployment. */
MUST_CHECK int render_name_check(struct kube *kube, const struct render_request *request,
                                 char **project_key, struct error *err);
