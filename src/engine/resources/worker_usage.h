/* What workers hold, and how much of it they use. */
#pragma once

#include "engine/state.h"

/* Counts the time since the last call toward the run, and toward its GPUs. */
void usage_pass_time(struct ledger *ledger, int64_t now_ms);

void usage_note(struct ledger *ledger, struct worker *worker, const struct sample *sample,
                int64_t now_ms);

/* A worker's latest readings. All are unknown if they are old. */
struct usage usage_of(const struct worker *worker, int64_t now_ms);

/* Appends what is wrong with the workers' GPUs now. */
void usage_list_warnings(const struct ledger *ledger, int64_t now_ms, struct strlist *out);

/* Over the whole run; NaN if there was no reading. */
double usage_mean_gpu_percent(const struct tally *tally);
double usage_mean_cpus(const struct tally *tally);
