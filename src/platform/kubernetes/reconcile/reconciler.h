/* Does the backend's talking to the API server, in threads of its own. It watches the workers' Jobs
 * and pods, creates the Jobs that the roster wants, deletes strays, and fetches the events of
 * workers that are slow to start. For a service it also watches the replicas, and writes what
 * deployment_patch.h decides. So its requests follow the workers, and never the tasks. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

struct reconciler;

/* Borrows the roster, and all that `model` points to. Every pod is planned after that, which has
 * the run, the spec, and for a service the revision and the edition. Whatever the roster lacks by
 * now is a stray. */
MUST_CHECK int reconciler_start(struct worker_cache *cache, struct kube *kube,
                                const struct pod_plan *model, const char *agent_address,
                                struct reconciler **out, struct error *err);

/* Waits while it stops a service that is to have no replica, and deletes the last strays, but gives
 * up at the first failure. Takes NULL. */
void reconciler_stop(struct reconciler *reconciler);
