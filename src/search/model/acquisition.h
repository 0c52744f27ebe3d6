/* Searches for the points with the greatest expected improvement under Gaussian processes. */
#pragma once

#include "search/model/hypervolume_gain.h"
#include "search/model/top_k.h"

/* Something that a trial must stay below. */
struct limit {
    struct gp *gp; /* NULL if nothing is known of it */
    double most;   /* as a warped value */
};

enum {
    LIMIT_FAILURE,
    LIMIT_VIOLATION,
    LIMIT_COUNT
};

struct acquisition {
    const struct study *study; /* points that it already has are never suggested */
    struct gp *losses[MAX_OBJECTIVES];
    bool has_floor[MAX_OBJECTIVES]; /* for each of `losses`; see hypervolume_gain_new() */
    size_t objectives;
    double doubt;     /* the deviations of the losses are taken to be 1 + this times as large */
    double incumbent; /* with one objective, the warped loss to improve on */
    struct hypervolume_gain *gain; /* with several, the warped front to improve on */
    struct limit limits[LIMIT_COUNT];
    const double *low, *high; /* the bounds of each dimension that is not a category */
    const struct observation **best_trials; /* best first; at least one */
    size_t best_count;
};

/* Frees the processes and `gain`. */
void acquisition_free(struct acquisition *acquisition);

/* Offers the points that it finds to `out`. */
void acquisition_maximize(const struct acquisition *acquisition, struct rng *rng,
                          struct top_k *out);

/* Returns log E[max(z + x, 0)] for a standard normal x, and gives its derivative by z. It stays
 * accurate where the expectation itself would underflow. */
double acquisition_log_improvement(double z, double *slope);
