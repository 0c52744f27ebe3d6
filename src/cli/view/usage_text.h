/* Phrases for what a run uses, and for how it scales. Each adds nothing if it has nothing to say.
 */
#pragma once

#include "term/text_table.h"

/* "3.1/16 GiB", or "512 MiB" if the total is NaN. Nothing if `bytes` is. */
void usage_add_memory(struct buf *out, double bytes, double total_bytes);

/* Of the whole run, once it has gone long enough to be measured. */
void usage_add_gpus(struct buf *out, const json_t *status); /* "1.5 GPU-hours held, ..." */
void usage_add_host(struct buf *out, const json_t *status); /* "0.9 cores ..." */

/* "2 -> 3: gpu_percent is 94 against a target of 70" */
void usage_add_decision(struct buf *out, const json_t *decision);

/* Adds a labelled row for the sharing of GPUs, the scaling, each of its last `decisions`, and each
 * warning. */
void usage_add_notes(struct text_table *table, const json_t *status, size_t decisions);
