/* The volume helper on a cluster: a Job that mounts the volume and runs the agent. If this process
 * is killed, the Job ends by itself and Kubernetes deletes it. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/volume_session.h"

/* Starts the pod, runs the session with it, and deletes it whatever the result. While the pod is
 * not ready, the reason is printed on stderr. */
MUST_CHECK int helper_pod_run_session(struct kube *kube, const struct volume_session *session,
                                      struct error *err);
