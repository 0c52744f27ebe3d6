/* Text for people about the resources that a run uses, and about how it scales. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "term/text_table.h"

/* Adds "3.1/16 GiB", or "512 MiB" if the total is NULL_INT, or nothing if `bytes` is. */
void usage_text_add_memory(struct buf *out, int64_t bytes, int64_t total_bytes);

/* Adds the run's GPU-hours, mean GPU use and peak GPU memory. It adds nothing if the run held no
 * GPU, or is too young to have been measured. */
void usage_text_add_gpus(struct buf *out, const struct run_status *status);

/* Adds a worker's mean CPU use and peak memory, or nothing if they were not measured. */
void usage_text_add_host(struct buf *out, const struct run_status *status);

/* Adds text such as "2 -> 3: gpu_percent is 94 against a target of 70". */
void usage_text_add_decision(struct buf *out, const struct autoscale_decision *decision);

/* Adds labelled rows for GPU sharing, autoscaling, its last `max_decisions`, and each warning. */
void usage_text_add_notes(struct text_table *table, const struct run_status *status,
                          size_t max_decisions);
