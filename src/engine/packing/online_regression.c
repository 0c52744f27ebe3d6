#include "engine/packing/online_regression.h"

#include <math.h>

#include "base/macros.h"

/* In standard deviations. A larger error is taken for an outlier. */
#define MAX_ERROR 3.0

/* The assumed noise counts as this many observations, and the estimate follows about the last
 * NOISE_MEMORY of them. */
#define ASSUMED_WEIGHT 1.0
#define NOISE_MEMORY 50.0

/* Sets `out` to the product of the covariance and the inputs. */
static struct estimate project(const struct regression *regression,
                               const struct regression_inputs *inputs, double *out)
{
    struct estimate sum = { 0 };
    for (size_t i = 0; i < REGRESSION_INPUTS; i++) {
        out[i] = inputs->values[i];
        for (size_t j = 0; j < regression->used && i < regression->used; j++)
            out[i] -= regression->explained[i][j] * inputs->values[j];
        sum.mean += regression->weights[i] * inputs->values[i];
        sum.variance += out[i] * inputs->values[i];
    }
    sum.variance = fmax(sum.variance, 0);
    return sum;
}

struct estimate regression_predict(const struct regression *regression,
                                   const struct regression_inputs *inputs)
{
    double unused[REGRESSION_INPUTS];
    return project(regression, inputs, unused);
}

void regression_update(struct regression *regression, const struct regression_inputs *inputs,
                       double error, double noise_variance)
{
    double gain[REGRESSION_INPUTS];
    double variance = project(regression, inputs, gain).variance + noise_variance;
    variance = fmax(variance, error * error / (MAX_ERROR * MAX_ERROR));
    for (size_t i = regression->used; i < REGRESSION_INPUTS; i++)
        if (inputs->values[i] != 0)
            regression->used = i + 1;
    for (size_t i = 0; i < regression->used; i++) {
        regression->weights[i] += gain[i] * error / variance;
        for (size_t j = 0; j < regression->used; j++)
            regression->explained[i][j] += gain[i] * gain[j] / variance;
    }
}

void regression_doubt(struct regression *regression, size_t index, double variance)
{
    regression->explained[index][index] = fmax(regression->explained[index][index] - variance, 0);
}

double noise_variance(const struct noise *noise, double assumed)
{
    return (ASSUMED_WEIGHT * assumed + noise->sum) / (ASSUMED_WEIGHT + noise->weight);
}

double noise_update(struct noise *noise, double assumed, double error, double scale, double other)
{
    double variance = noise_variance(noise, assumed);
    double expected = scale * variance + other;

    /* An error that other causes can explain says little about the noise. */
    double weight = pow(scale * variance / expected, 2);
    double kept = 1 - weight / NOISE_MEMORY;
    double ratio = fmin(error * error / expected, 4 * MAX_ERROR * MAX_ERROR);
    noise->sum = kept * noise->sum + weight * ratio * variance;
    noise->weight = kept * noise->weight + weight;
    return noise_variance(noise, assumed);
}

void regression_code(struct codec *codec, struct regression *regression)
{
    regression->used = (size_t)codec_choice(codec, (int)regression->used, REGRESSION_INPUTS + 1);
    for (size_t i = 0; i < regression->used; i++) {
        codec_real(codec, &regression->weights[i]);
        for (size_t j = 0; j <= i; j++) {
            codec_real(codec, &regression->explained[i][j]);
            regression->explained[j][i] = regression->explained[i][j];
        }
    }
}

void noise_code(struct codec *codec, struct noise *noise)
{
    codec_real(codec, &noise->sum);
    codec_real(codec, &noise->weight);
}
