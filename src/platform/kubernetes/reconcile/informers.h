/* The watches that keep a worker cache up to date, each in its own thread. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

struct informers;

/* Borrows the cache and the client. The caller must not hold the cache's lock. */
MUST_CHECK int informers_start(struct worker_cache *cache, struct kube *kube,
                               const struct cluster_run *run, struct informers **out,
                               struct error *err);

/* Stops and frees the watches. None of them touches the cache after this returns. */
void informers_stop(struct informers *informers);
DEFINE_AUTO(struct informers, informers_stop)
