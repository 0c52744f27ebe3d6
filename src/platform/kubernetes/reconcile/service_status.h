/* A service's entry in `status`. It is pure, and called with the roster's lock held. */
#pragma once

#include "platform/kubernetes/names.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

/* Sets `address` and `port`, and where they apply `external`, `node_port` and `trouble`. */
void fleet_report(const struct worker_cache *cache, const struct cluster_run *run,
                  const char *namespace, int64_t now_ms, json_t *entry);
