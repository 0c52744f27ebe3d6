/* Looks for the points with the greatest expected improvement. */
#pragma once

#include "search/model/gp.h"
#include "search/model/top_k.h"

struct acquisition {
    const struct study *study; /* none of its points is offered */
    struct gp *loss;
    double incumbent;                   /* the warped loss to improve on */
    struct gp *failure;                 /* or NULL */
    double failure_above;               /* the value of that from which a trial fails */
    const double *low, *high;           /* the bounds of each dimension that is not a category */
    const struct observation **leaders; /* the best trials, of which there is at least one */
    size_t leader_count;
};

void acquisition_maximise(const struct acquisition *acquisition, struct rng *rng,
                          struct top_k *out);

/* The logarithm of the mean of max(z + x, 0), where x is a standard normal, and its slope by z. It
 * stays accurate where the mean itself would underflow. */
double acquisition_log_improvement(double z, double *slope);
