/* A random forest that says how much each of its inputs matters: how much worse the trees predict
 * the rows that they were not grown on, once that input is shuffled. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "search/model/rng.h"

#define FOREST_BINS 32

struct feature {
    uint8_t *bins; /* for each row, and below FOREST_BINS */
    bool is_ordered;
    double harm; /* set by forest_weigh(): the rise in squared error; about 0 if it is of no use */
};

struct dataset {
    struct feature *features;
    size_t feature_count;
    const double *targets; /* for each row; not all the same */
    size_t row_count;
};

/* Returns the share of the targets' variance that the forest explains, in rows that it has not
 * seen: 1 at best, and about 0 or less if the features say nothing. */
double forest_weigh(const struct dataset *data, struct rng *rng);
