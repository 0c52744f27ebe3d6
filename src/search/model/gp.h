/* Gaussian process regression over an encoded space. Its length scales, noise and output warp
 * (warp.h) are maximum a posteriori estimates from the trials, so nothing of it needs storing. All
 * values are warped losses, with mean 0 and standard deviation 1. */
#pragma once

#include "base/macros.h"
#include "search/model/study_data.h"

struct gp;

struct gp_options {
    size_t extra_capacity; /* for gp_add_pseudo_observation() */
    double span;           /* of the region that the trials lie in; 1 for the whole space */
    int max_calls;         /* likelihood evaluations, each of which takes cubic time */
    bool keeps_scale;      /* the warp is nearly linear, unless the losses clearly need more */
};

/* Every observation must have a loss, and the space must outlive the process. Returns NULL unless
 * at least two losses differ. */
struct gp *gp_fit(const struct study *study, struct gp_options options);

void gp_free(struct gp *gp);
DEFINE_AUTO(struct gp, gp_free)

/* Returns the warped loss of one of the study's observations. */
double gp_value(const struct gp *gp, size_t index);

/* Returns the standard deviation of the noise in the best observations. */
double gp_noise(const struct gp *gp);

struct prediction {
    double mean;
    double deviation; /* without the noise; above 0 */
};

struct prediction gp_predict(struct gp *gp, const double *point);

/* For a function of the last prediction, adds its gradient with respect to the point to `gradient`.
 * `slopes` holds the function's derivatives by the mean and by the deviation. */
void gp_add_gradient(struct gp *gp, struct prediction slopes, double *gradient);

/* Conditions the process on an assumed value at a point, with the deviation as its noise. The
 * hyperparameters are not fitted again. */
void gp_add_pseudo_observation(struct gp *gp, const double *point, struct prediction prediction);
