/* Whether a node would take a pod, room aside, by the scheduler's rules. All of it is pure. */
#pragma once

#include "base/json.h"

/* The value of a node's label, or NULL. */
const char *node_label(const json_t *node, const char *key);

/* Ready, and not cordoned. */
bool node_is_open(const json_t *node);

/* Whether the node meets the `nodeAffinity` that a pod's spec requires. */
bool node_meets_affinity(const json_t *node, const json_t *pod_spec);

/* That, the `nodeSelector` and the taints, but for those that only tell of the node's state. */
bool node_suits(const json_t *node, const json_t *pod_spec);
