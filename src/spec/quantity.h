/* Parses amounts with units. An amount must be above zero unless a function says otherwise. Errors
 * are ERR_INVALID. */
#pragma once

#include "yaml/node.h"

/* Reads seconds, or parts such as 1h30m with the units ms, s, m, h and d. */
MUST_CHECK int quantity_read_duration(const struct node *node, int64_t *out_ms, struct error *err);

/* Reads a duration that may be zero. */
MUST_CHECK int quantity_read_delay(const struct node *node, int64_t *out_ms, struct error *err);

/* These read Kubernetes' notation: 4, 0.5 or 500m for CPU, and 16Gi or 2G for memory. */
MUST_CHECK int quantity_read_cpu(const struct node *node, int64_t *out_millicpus,
                                 struct error *err);
MUST_CHECK int quantity_read_memory(const struct node *node, int64_t *out_bytes, struct error *err);

/* Accepts any amount that Kubernetes accepts for a resource, even zero. */
MUST_CHECK int quantity_check(const struct node *node, struct error *err);
