/* Asks the API server whether it would let a pod in. A dry run of a Job would pass despite policy
 * and quota. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/manifest/manifest.h"

enum admission {
    ADMISSION_OPEN,
    ADMISSION_LATER, /* a quota is used up for now */
};

/* Raises `plan->demands` until the pod passes. For ADMISSION_LATER it adds the cause and remedy to
 * `why`. ERR_INVALID or ERR_DENIED, with cause and remedy, if the pod can never pass. It works
 * before any of the run's objects exists, its account included. In a namespace that is brand new
 * it may wait for some seconds. */
MUST_CHECK int admission_fit(struct kube *kube, struct pod_plan *plan, enum admission *out,
                             struct buf *why, struct error *err);
