/* Describes a service on a cluster for `drover status`. It does no I/O. Hold the cache's lock. */
#pragma once

#include "platform/kubernetes/names.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

/* Sets `address` and `port`, and where they apply `external`, `node_port` and `trouble`. */
void service_status_describe(const struct worker_cache *cache, const struct cluster_run *run,
                             const char *namespace, int64_t now_ms, json_t *entry);
