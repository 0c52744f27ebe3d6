/* Amounts with units. Each that is read is above zero, and errors are ERR_INVALID. */
#pragma once

#include "yaml/node.h"

/* Seconds, or parts such as 1h30m in ms, s, m, h and d. */
MUST_CHECK int quantity_read_duration(const struct node *node, int64_t *out_ms, struct error *err);

/* The same, or zero. */
MUST_CHECK int quantity_read_delay(const struct node *node, int64_t *out_ms, struct error *err);

/* As Kubernetes writes them: 4, 0.5 or 500m; 16Gi or 2G. */
MUST_CHECK int quantity_read_cpu(const struct node *node, int64_t *out_millicpus,
                                 struct error *err);
MUST_CHECK int quantity_read_memory(const struct node *node, int64_t *out_bytes, struct error *err);

/* Any amount that Kubernetes takes for a resource, even zero. */
MUST_CHECK int quantity_check(const struct node *node, struct error *err);
