/* Turns losses into values that suit a Gaussian process, in the same order: log(offset + gap),
 * where the gap is that from the best, and then standardised. A small offset keeps the worst trials
 * from ruling the fit, and a large one changes nothing. The fit chooses it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Replaces losses, oldest first, with gaps whose typical size is 1. False if all are equal. */
bool warp_measure_gaps(double *losses, size_t len);

struct stretch {
    double log;   /* of the product of the warp's derivatives at the gaps */
    double slope; /* of that, by the logarithm of the offset */
};

/* Fills in the values, and their slopes by the logarithm of the offset. */
struct stretch warp_apply(const double *gaps, size_t len, double log_offset, double *values,
                          double *slopes);
