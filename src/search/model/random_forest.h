/* Permutation importance by a random forest: how much worse the trees predict their held-out rows
 * once one feature is shuffled. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "search/model/rng.h"

#define FOREST_BINS 32

struct feature {
    uint8_t *bins; /* for each row, and below FOREST_BINS */
    bool is_ordered;
    double importance; /* output: the rise in squared error; about 0 for a useless feature */
};

struct dataset {
    struct feature *features;
    size_t feature_count;
    const double *targets; /* for each row; not all the same */
    size_t row_count;
};

/* Adds to each feature's `importance`, which must start at 0. Returns the share of the targets'
 * variance that the forest explains in held-out rows: 1 at best, and about 0 or less if the
 * features predict nothing. The data needs at least two rows and one feature. */
double random_forest_measure_importance(const struct dataset *data, struct rng *rng);
