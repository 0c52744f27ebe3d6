/* Tells whether the best trial's lead is more than noise.
 *
 * The best is compared with every other complete trial by a two-sided paired t-test, in which a
 * pair is the two scores of one repeat. The lead counts only if it wins every comparison, so the
 * choice of the winner among several needs no further correction. The runs that made the trials
 * finalists are left out, because they were chosen for being good. */
#pragma once

#include "search/trial_table.h"

#define LEAD_SIGNIFICANCE 0.05

/* The comparison that the best trial wins least clearly. */
struct lead {
    const struct repeated_trial *rival; /* NULL if there is nothing to compare */
    int64_t pairs;
    double difference; /* the mean over the pairs; positive where the best trial is better */
    double p_value;    /* 1 unless it is better; NaN if too few pairs, or no score, varied */
};

struct lead lead_find_least_clear(const struct spec *spec, struct trial_table *table);
