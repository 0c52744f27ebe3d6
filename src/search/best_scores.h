/* The few best of many scores, any of which may change. Of equal scores the lower id is better. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start with only `limit` and `maximize` set. */
struct best_scores {
    size_t limit;
    bool maximize;
    double *scores; /* by id */
    size_t score_count;
    size_t *ids; /* of the best, in order; valid after best_scores_settle() */
    size_t len;
    bool is_stale;
};

/* `id` must be small enough to index an array. A NaN takes it out of the ranking. */
void best_scores_set(struct best_scores *best, size_t id, double score);

/* Returns the number of `ids`. It reads every score only if one of the best has changed. */
size_t best_scores_settle(struct best_scores *best);

void best_scores_free(struct best_scores *best);
