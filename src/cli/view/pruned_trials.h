/* Finds the trials that were most recently stopped early, and says why. */
#pragma once

#include "client/client_queries.h"

/* Adds text such as "task 7: at epoch 9, its loss of 0.51 was not among the best 3 of 9". `reason`
 * may be NULL. */
void pruned_trials_add_one(struct buf *out, int64_t task, const char *reason);

/* Fills the empty `out` with that text for the last `count` pruned trials, oldest first. It looks
 * only at the run's latest trials, so that it is quick for a run of any size. */
MUST_CHECK int pruned_trials_describe_latest(struct client *client, const struct run_status *status,
                                             size_t count, struct strlist *out, struct error *err);
