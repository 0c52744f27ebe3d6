/* Builds the pod templates of workers, the coordinator and volume helpers, which
 * docs/reference/pods.md describes. */
#pragma once

#include "platform/kubernetes/manifest/manifest.h"

/* Returns a new object with `metadata` and `spec`. The pod has `labels` whatever the spec's `pod`
 * says. */
json_t *pod_template(const struct pod_plan *plan, const json_t *labels);
