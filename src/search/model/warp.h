/* The output warp, which turns losses into values that suit a Gaussian process and keeps their
 * order. It standardizes log(offset + gap), where the gap is the distance from the best loss. A
 * small offset keeps the worst trials from dominating the fit, and a large one is nearly linear.
 * The offset is a hyperparameter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Replaces losses, oldest first, with gaps scaled to a typical size of 1. Returns false if all are
 * equal. */
bool warp_measure_gaps(double *losses, size_t len);

struct warp_jacobian {
    double log;   /* of the product of the warp's derivatives at the gaps */
    double slope; /* the derivative of `log` by the logarithm of the offset */
};

/* Fills in the warped values, and their derivatives by the logarithm of the offset. */
struct warp_jacobian warp_apply(const double *gaps, size_t len, double log_offset, double *values,
                                double *slopes);
