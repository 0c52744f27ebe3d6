/* Refuses, before anything is printed, a name that manifests could not take in the cluster. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/platform.h"

/* ERR_CONFLICT if the name belongs to something that the request may not update. Any other error
 * means that the cluster has not answered. */
MUST_CHECK int render_name_check(struct kube *kube, const struct render_request *request,
                                 struct error *err);
