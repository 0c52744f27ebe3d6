/* Scores in rising order, repeats included. None is NaN. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is empty. */
struct sorted_scores {
    double *scores;
    size_t len;
};

void sorted_scores_add(struct sorted_scores *standings, double score);

/* Removes one such score, which must be there. */
void sorted_scores_remove(struct sorted_scores *standings, double score);

bool sorted_scores_has(const struct sorted_scores *standings, double score);

/* The median of the others, leaving out one such score. Both it and another must be there. */
double sorted_scores_median_without(const struct sorted_scores *standings, double score);

void sorted_scores_free(struct sorted_scores *standings);
