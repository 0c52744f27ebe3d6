/* Finds a local minimum within bounds, by projected L-BFGS. liblbfgs takes no bounds, and the best
 * trial often lies on one. */
#pragma once

#include <stddef.h>

struct lbfgs {
    /* Returns the value at `x`, and fills in the gradient. */
    double (*function)(void *context, const double *x, double *gradient);
    void *context;
    size_t len;
    const double *low, *high;
    double first_step; /* its length */
    double tolerance;  /* it ends when a step gains less than this */
    int max_calls;
};

/* Moves `x`, which starts within the bounds, and returns its value. That is never a worse one. */
double lbfgs_run(const struct lbfgs *descent, double *x);
