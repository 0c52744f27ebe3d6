/* Asks the API server, by dry runs, whether it would admit a pod. It submits the pod itself,
 * because the dry run of a Job passes whatever the pod policies and quotas are. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/manifest/manifest.h"

enum admission {
    ADMISSION_OPEN,
    ADMISSION_LATER, /* a quota is used up for now */
};

/* Adds to `plan->demands` until the pod passes. For ADMISSION_LATER it appends the cause and remedy
 * to `why`. Fails with ERR_INVALID or ERR_DENIED, with a cause and a remedy, if the pod can never
 * pass. None of the run's objects need exist, not even its service account. In a new namespace it
 * may wait for some seconds. */
MUST_CHECK int admission_fit(struct kube *kube, struct pod_plan *plan, enum admission *out,
                             struct buf *why, struct error *err);
