/* The short-lived pod that sees a rendered run's first coordinator onto a node. The scheduler may
 * miss the binding of its claim (see pod_requeue.h), and no command is there to notice that. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"

/* The pod's program. Once the coordinator no longer waits for a claim, it calls bind_watcher_stop()
 * and waits to be terminated, so it returns only if it fails. */
MUST_CHECK int bind_watcher_run(const struct cluster_run *run, struct error *err);

/* Scales the watcher's Deployment to zero. */
MUST_CHECK int bind_watcher_stop(struct kube *kube, const struct cluster_run *run,
                                 struct error *err);
