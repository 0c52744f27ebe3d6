/* What workers hold, and how much of it they use. */
#pragma once

#include "engine/state.h"

/* Counts the time since the last call toward the run, and toward its GPUs. */
void worker_usage_account_time(struct engine *engine, int64_t now_ms);

void worker_usage_on_sample(struct engine *engine, struct worker *worker,
                            const struct sample *sample, int64_t now_ms);

/* A worker's latest readings. All are unknown if they are old. */
struct usage worker_usage_of(const struct worker *worker, int64_t now_ms);

/* Appends what is wrong with the workers' GPUs now. */
void worker_usage_list_warnings(const struct engine *engine, int64_t now_ms, struct strlist *out);

/* Over the whole run; NaN if there was no reading. */
double worker_usage_mean_gpu_percent(const struct usage_totals *tally);
double worker_usage_mean_cpus(const struct usage_totals *tally);
