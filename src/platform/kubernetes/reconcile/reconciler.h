/* Makes the cluster match the worker cache, in background threads, so that the coordinator's loop
 * never waits for the API server. It watches the workers' Jobs and pods, creates missing Jobs,
 * deletes orphans, and fetches the events of workers that are slow to start. For a service it also
 * writes what deployment_patch.h decides. Its requests grow with the number of workers, never with
 * the number of tasks. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

struct reconciler;

/* Borrows the cache, the client, `agent_address` and all that `model` points to. `model` is the
 * base of every pod's plan, with the run, the spec, and for a service the revision and the version
 * of its secrets. Add all existing workers to the cache first: any other Job or pod of the run's
 * workers is deleted as an orphan. */
MUST_CHECK int reconciler_start(struct worker_cache *cache, struct kube *kube,
                                const struct pod_plan *model, const char *agent_address,
                                struct reconciler **out, struct error *err);

/* Stops and frees the reconciler. It first scales down a service that should have no replicas, and
 * deletes the remaining orphans until one deletion fails. Accepts NULL. */
void reconciler_stop(struct reconciler *reconciler);
