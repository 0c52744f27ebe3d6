#include "engine/packing/memory_model.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"

#define INTERCEPT_SCALE 2.0
#define ASSUMED_NOISE (0.15 * 0.15)

/* A reading is not exact, however many tasks it covers. */
#define READING_NOISE (0.02 * 0.02)

/* How far `at_most` is above `likely`, in standard deviations. */
#define CAUTION 2.0

/* The logarithm of a prediction stays within this distance of that of `first_bytes`. */
#define MAX_LOG_RATIO 20.0

_Static_assert(MAX_FEATURES + 1 <= REGRESSION_INPUTS, "the intercept and the features must fit");

static struct regression_inputs inputs_of(const struct trial_features *task)
{
    struct regression_inputs inputs = { { INTERCEPT_SCALE } };
    memcpy(&inputs.values[1], task->values, sizeof(task->values));
    return inputs;
}

static double to_bytes(const struct memory_model *model, double log_ratio)
{
    return model->first_bytes * exp(fmax(fmin(log_ratio, MAX_LOG_RATIO), -MAX_LOG_RATIO));
}

struct memory_need memory_model_predict(const struct memory_model *model,
                                        const struct trial_features *task)
{
    struct regression_inputs inputs = inputs_of(task);
    struct estimate size = regression_predict(&model->regression, &inputs);
    double deviation = sqrt(size.variance + noise_variance(&model->noise, ASSUMED_NOISE));
    return (struct memory_need){ to_bytes(model, size.mean),
                                 to_bytes(model, size.mean + CAUTION * deviation) };
}

/* The logarithm of a sum is not linear in the weights. Near the present ones it changes as that of
 * one task would whose inputs are the mean of the tasks', each weighted by its share of the sum. */
void memory_model_learn(struct memory_model *model, const struct trial_features *const *tasks,
                        size_t count, double bytes)
{
    if (!model->first_bytes)
        model->first_bytes = bytes / (double)count;
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += memory_model_predict(model, tasks[i]).likely;

    struct regression_inputs mean = { 0 };
    double noise_scale = 0;
    for (size_t i = 0; i < count; i++) {
        double share = memory_model_predict(model, tasks[i]).likely / total;
        struct regression_inputs inputs = inputs_of(tasks[i]);
        for (size_t j = 0; j < REGRESSION_INPUTS; j++)
            mean.values[j] += share * inputs.values[j];
        noise_scale += share * share;
    }
    double error = log(bytes / total);
    double doubt = regression_predict(&model->regression, &mean).variance;
    double noise =
        noise_update(&model->noise, ASSUMED_NOISE, error, noise_scale, doubt + READING_NOISE);
    regression_update(&model->regression, &mean, error, noise_scale * noise + READING_NOISE);
}

void memory_model_code(struct codec *codec, struct memory_model *model)
{
    codec_real(codec, &model->first_bytes);
    regression_code(codec, &model->regression);
    noise_code(codec, &model->noise);
}
