/* The statistics of a few values, such as the scores of a trial's repeats. */
#pragma once

#include <stddef.h>

/* A zeroed struct is an empty sample. */
struct sample {
    size_t len;
    double mean;
    double squares; /* the sum of the squared deviations from the mean */
};

void sample_add(struct sample *sample, double value);

/* Returns NaN for an empty sample. */
double sample_mean(const struct sample *sample);

/* Returns the standard deviation with `len` - 1 degrees of freedom, or NaN for under two values. */
double sample_std(const struct sample *sample);

/* Returns the two-sided p-value of Student's t-test that the true mean is 0. For a sample of
 * differences this is the paired t-test. It is NaN for under two values, or if all are 0. */
double sample_t_test(const struct sample *sample);
