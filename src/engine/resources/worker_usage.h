/* Accounts for the GPUs that workers hold and for how much they use, and warns of idle GPUs. */
#pragma once

#include "engine/state.h"

/* A display or a monitor can keep a GPU a little above 0. */
#define GPU_IDLE_PERCENT 2

/* Adds the time since the last call to the run's elapsed time and to its GPU time. */
void worker_usage_account_time(struct engine *engine, int64_t now_ms);

void worker_usage_on_sample(struct engine *engine, struct worker *worker,
                            const struct usage_sample *sample, int64_t now_ms);

/* Returns a worker's latest sample. If that is stale, every field is USAGE_UNKNOWN. */
struct usage worker_usage_of(const struct worker *worker, int64_t now_ms);

/* Appends warnings about GPUs that are idle or cannot be read now. */
void worker_usage_list_warnings(const struct engine *engine, int64_t now_ms, struct strlist *out);

/* Each returns the mean over the whole run, or NaN if there was no sample. */
double worker_usage_mean_gpu_percent(const struct usage_totals *totals);
double worker_usage_mean_cpus(const struct usage_totals *totals);
