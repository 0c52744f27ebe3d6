/* The watches that keep a roster up to date, each in a thread of its own. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

struct informers;

/* Borrows the roster, whose lock must not be held, and the client. */
MUST_CHECK int informers_post(struct worker_cache *cache, struct kube *kube,
                              const struct cluster_run *run, struct informers **out,
                              struct error *err);

/* Nothing touches the roster afterwards. */
void informers_recall(struct informers *informers);
DEFINE_AUTO(struct informers, informers_recall)
