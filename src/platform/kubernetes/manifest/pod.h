/* What is in the pod of a worker, the coordinator and a porter; docs/reference/pods.md describes
 * them. */
#pragma once

#include "platform/kubernetes/manifest/manifest.h"

/* A new object of `metadata` and `spec`. The pod has these labels whatever the file says. */
json_t *pod_template(const struct pod_plan *plan, const json_t *labels);
