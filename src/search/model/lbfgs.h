/* Finds a local minimum within bounds, by projected L-BFGS. liblbfgs is not used because it takes
 * no bounds, and the best trial often lies on one. */
#pragma once

#include <stddef.h>

struct lbfgs {
    /* Returns the value at `x`, and fills in the gradient. */
    double (*function)(void *context, const double *x, double *gradient);
    void *context;
    size_t len;
    const double *low, *high;
    double first_step; /* the length of the first step */
    double tolerance;  /* the search ends when steps gain less than this */
    int max_calls;
};

/* Moves `x`, which must start within the bounds, towards a minimum, and returns the value there.
 * That is never worse than the value at the start. */
double lbfgs_minimize(const struct lbfgs *lbfgs, double *x);
