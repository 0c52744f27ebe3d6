/* Searches for the points with the greatest expected improvement under a Gaussian process. */
#pragma once

#include "search/model/gp.h"
#include "search/model/top_k.h"

struct acquisition {
    const struct study *study; /* points that it already has are never suggested */
    struct gp *loss;
    double incumbent;         /* the warped loss to improve on */
    struct gp *failure;       /* or NULL */
    double failure_above;     /* the `failure` prediction above which a trial fails */
    const double *low, *high; /* the bounds of each dimension that is not a category */
    const struct observation **best_trials; /* best first; at least one */
    size_t best_count;
};

/* Offers the points that it finds to `out`. */
void acquisition_maximize(const struct acquisition *acquisition, struct rng *rng,
                          struct top_k *out);

/* Returns log E[max(z + x, 0)] for a standard normal x, and gives its derivative by z. It stays
 * accurate where the expectation itself would underflow. */
double acquisition_log_improvement(double z, double *slope);
