/* What the workers used over time, for charts. The samples go to a file of their own and not to the
 * store. Nothing is decided by them, so a run that lacks the file lacks only the chart. */
#pragma once

#include "coordinator/api/call.h"

/* Start one zeroed. */
struct usage_history {
    int64_t next_sample_ms;
};

/* Appends each worker's latest usage to the file, if that is due. */
void usage_history_step(struct usage_history *history, const struct loaded_run *run,
                        int64_t now_ms);

/* {"after"}, which is 0 at first: answers {"readings", "next"}, a page of samples and the "after"
 * for the next page. Each sample has "at_ms", "every_ms" and "workers", a list of [id, GPU percent,
 * cores]. */
api_read_fn usage_history_read;
