/* Asks the API server, by dry runs, whether it would admit a pod. It submits the pod itself,
 * because the dry run of a Job passes whatever the pod policies and quotas are. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/manifest/manifest.h"

enum admission {
    ADMISSION_ALLOWED,
    ADMISSION_QUOTA_FULL, /* a quota is used up for now */
};

/* Adds to `plan->pod_policy` until the pod passes. For ADMISSION_QUOTA_FULL it appends the cause
 * and remedy to `why`. Fails with ERR_INVALID or ERR_DENIED, with a cause and a remedy, if the pod
 * can never pass. None of the run's objects need exist, not even its service account. In a new
 * namespace it may wait for some seconds. */
MUST_CHECK int admission_check(struct kube *kube, struct pod_plan *plan, enum admission *out,
                               struct buf *why, struct error *err);
