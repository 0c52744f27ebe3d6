/* Whether the scheduler's rules allow a pod on a node, regardless of free resources. It does no
 * I/O. */
#pragma once

#include "base/json.h"

/* The value of a node's label, or NULL. */
const char *node_label(const json_t *node, const char *key);

/* True if the node is ready and not cordoned. */
bool node_is_schedulable(const json_t *node);

/* Whether an object's `labels` meet a LabelSelector. One that is empty or NULL selects all. */
bool labels_meet_selector(const json_t *labels, const json_t *selector);

/* Whether the node meets the `nodeAffinity` that a pod's spec requires. */
bool node_meets_affinity(const json_t *node, const json_t *pod_spec);

/* True if the node meets the pod's affinity and `nodeSelector`, and the pod tolerates its taints.
 * Taints that only report the node's condition are ignored. */
bool node_matches_pod(const json_t *node, const json_t *pod_spec);
