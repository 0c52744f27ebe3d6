/* A Gaussian process over a shape. Its length scales, noise and warp (warp.h) are those that are
 * most probable given the trials, so it holds nothing that the trials do not. It speaks of warped
 * losses, whose mean is 0 and whose deviation is 1. */
#pragma once

#include "base/macros.h"
#include "search/model/study.h"

struct gp;

struct gp_options {
    size_t spare;  /* room for gp_assume() */
    double span;   /* of the region that the trials lie in; 1 for the whole space */
    int max_calls; /* of the likelihood, each of which takes cubic time */
};

/* Every observation must have a loss, and the study must outlive the process. NULL unless two of
 * the losses differ. */
struct gp *gp_fit(const struct study *study, struct gp_options options);

void gp_free(struct gp *gp);
DEFINE_AUTO(struct gp, gp_free)

/* The warped loss of one of the study's observations. */
double gp_value(const struct gp *gp, size_t index);

struct belief {
    double mean;
    double deviation; /* without the noise; above 0 */
};

struct belief gp_predict(struct gp *gp, const double *point);

/* Adds to `gradient` that of a function of the belief at the point last predicted, given the
 * function's slopes by the two parts of the belief. */
void gp_add_gradient(struct gp *gp, struct belief slopes, double *gradient);

/* Takes it that the point has a value, give or take the belief's deviation. */
void gp_assume(struct gp *gp, const double *point, struct belief belief);
