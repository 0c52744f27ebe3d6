/* Frees a pod that the scheduler has set aside by mistake. If a claim is created or bound just as
 * the scheduler tries its pod, the scheduler can miss that, and tries again only after five
 * minutes. */
#pragma once

#include "platform/kubernetes/api/client.h"

/* The cause of such a pod's wait, for the user. */
#define POD_REQUEUE_CAUSE "its volume is ready, and the scheduler is asked to look again"

/* True if the pod, which may be NULL, was refused for a claim that was missing or not bound. */
bool pod_requeue_awaits_claim(const json_t *pod);

/* Returns true if the pod, which may be NULL, was refused for a claim that is ready by now. If
 * `*next_ms` has passed, it then has the scheduler try again, and moves `*next_ms` on. */
bool pod_requeue_if_missed(struct kube *kube, const json_t *pod, int64_t *next_ms);
