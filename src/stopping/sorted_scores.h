/* A sorted list of scores, which may repeat. None may be NaN. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is empty. */
struct sorted_scores {
    double *scores;
    size_t len;
};

void sorted_scores_add(struct sorted_scores *sorted, double score);

/* Removes one copy of the score, which must be in the list. */
void sorted_scores_remove(struct sorted_scores *sorted, double score);

bool sorted_scores_has(const struct sorted_scores *sorted, double score);

/* Returns the median without one copy of the score. That score and at least one other must be in
 * the list. */
double sorted_scores_median_without(const struct sorted_scores *sorted, double score);

void sorted_scores_free(struct sorted_scores *sorted);
