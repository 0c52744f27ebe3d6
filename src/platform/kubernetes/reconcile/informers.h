/* The watches that keep a roster up to date, each in a thread of its own. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

struct lookouts;

/* Borrows the roster, whose lock must not be held, and the client. */
MUST_CHECK int lookouts_post(struct roster *roster, struct kube *kube,
                             const struct cluster_run *run, struct lookouts **out,
                             struct error *err);

/* Nothing touches the roster afterwards. */
void lookouts_recall(struct lookouts *lookouts);
DEFINE_AUTO(struct lookouts, lookouts_recall)
