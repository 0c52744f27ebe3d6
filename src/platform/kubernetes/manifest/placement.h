/* Decides which nodes a pod may run on. It uses the labels and taints of every known kind of
 * cluster at once, so it needs no permission to list nodes. */
#pragma once

#include "platform/kubernetes/manifest/manifest.h"

/* Sets `nodeSelector`, `affinity` and `tolerations` for a pod whose container has these limits. */
void placement_set(json_t *pod_spec, const struct pod_plan *plan, const json_t *limits);
