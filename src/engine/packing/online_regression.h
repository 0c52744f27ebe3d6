/* Bayesian linear regression that takes one observation at a time, and learns how noisy the
 * observations are. Each weight starts as a standard normal, so the scale of an input states how
 * large an effect is plausible. */
#pragma once

#include <stddef.h>

#include "wire/binary_codec.h"

#define REGRESSION_INPUTS 40

struct regression_inputs {
    double values[REGRESSION_INPUTS];
};

/* A zeroed regression has seen nothing. */
struct regression {
    size_t used; /* no input from this index on has been other than 0 */
    double weights[REGRESSION_INPUTS];

    /* The covariance of the weights is the identity less this. */
    double explained[REGRESSION_INPUTS][REGRESSION_INPUTS];
};

/* The variance of one kind of observation. A zeroed one has seen nothing. */
struct noise {
    double sum;
    double weight;
};

struct estimate {
    double mean;
    double variance;
};

/* Returns the weighted sum of the inputs, without the noise of an observation. */
struct estimate regression_predict(const struct regression *regression,
                                   const struct regression_inputs *inputs);

/* Takes an observation that is `error` above the prediction. An outlier counts for less. */
void regression_update(struct regression *regression, const struct regression_inputs *inputs,
                       double error, double noise_variance);

/* Adds to the variance of a weight that may have changed, up to the variance it started with. */
void regression_doubt(struct regression *regression, size_t index, double variance);

/* Returns the variance, which is `assumed` until observations show otherwise. */
double noise_variance(const struct noise *noise, double assumed);

/* Learns from an error whose variance was expected to be `scale` times the noise's plus `other`,
 * and returns the new variance. */
double noise_update(struct noise *noise, double assumed, double error, double scale, double other);

void regression_code(struct codec *codec, struct regression *regression);
void noise_code(struct codec *codec, struct noise *noise);
