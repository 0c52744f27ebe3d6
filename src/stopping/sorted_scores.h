/* Scores in rising order, repeats included. None is NaN. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is empty. */
struct standings {
    double *scores;
    size_t len;
};

void standings_add(struct standings *standings, double score);

/* Removes one such score, which must be there. */
void standings_remove(struct standings *standings, double score);

bool standings_has(const struct standings *standings, double score);

/* The median of the others, leaving out one such score. Both it and another must be there. */
double standings_median_without(const struct standings *standings, double score);

void standings_free(struct standings *standings);
