#include "engine/packing/speed_model.h"

#include <math.h>

#include "spec/spec.h"

/* The first inputs are the slopes. A slope is 1 if tasks do not slow each other, and 0 if the GPU
 * is saturated. The rest serve only to compare the durations of different tasks. */
enum {
    SLOPE_COUNT = LEVEL_COUNT - 1,
    INPUT_INTERCEPT = SLOPE_COUNT,
    INPUT_STEPS,
    INPUT_FEATURES
};
_Static_assert(INPUT_FEATURES + MAX_FEATURES <= REGRESSION_INPUTS, "the features must fit");

#define SLOPE_SCALE 0.8
#define INTERCEPT_SCALE 30.0
#define STEPS_SCALE 0.3

#define ASSUMED_STEP_NOISE (0.1 * 0.1)
#define ASSUMED_DURATION_NOISE (0.25 * 0.25)
#define UTILISATION_NOISE (0.08 * 0.08)
#define MIN_NOISE (0.01 * 0.01)

/* What one task or one reading shows of a slope differs this much from what holds for all. */
#define SLOPE_SPREAD 0.25

/* How far a slope may have moved between two probes of it. */
#define SLOPE_DRIFT 0.12

/* The variance that the typical duration gains with each task, as a share of that between tasks. */
#define DURATION_DRIFT 0.004

/* A task's speed drifts too, so its baseline follows about this many windows. */
#define BASELINE_WINDOWS 8

/* A GPU this busy reads much the same whether or not it does more. */
#define SATURATED 0.9

/* A reading may be off by this much, so a low one says little. */
#define MIN_UTILISATION 0.02

int64_t level_tasks(int level)
{
    static const int64_t tasks[LEVEL_COUNT] = { 1, 2, 3, 4, 6, 8, 12, SPEC_MAX_TASKS_PER_GPU };
    return tasks[level];
}

int level_of(int64_t tasks)
{
    int level = 0;
    while (level < LEVEL_COUNT - 1 && level_tasks(level) < tasks)
        level++;
    return level;
}

/* Returns the part of the logarithm of `tasks` that lies between the level and the next. */
static double log_part(double tasks, int level)
{
    double low = (double)level_tasks(level);
    return log(fmin(fmax(tasks, low), (double)level_tasks(level + 1)) / low);
}

static struct regression_inputs change_of(double from, double to)
{
    struct regression_inputs inputs = { 0 };
    for (int i = 0; i < SLOPE_COUNT; i++)
        inputs.values[i] = SLOPE_SCALE * (log_part(to, i) - log_part(from, i));
    return inputs;
}

struct estimate speed_model_gain(const struct speed_model *model, double from, double to)
{
    struct regression_inputs inputs = change_of(from, to);
    return regression_predict(&model->regression, &inputs);
}

void speed_model_learn_steps(struct speed_model *model, struct step_baseline *baseline,
                             double tasks, double step_ms, double startup_share)
{
    double earlier = baseline->windows;
    baseline->windows = fmin(earlier + 1, BASELINE_WINDOWS);
    double slowdown = log(step_ms) - baseline->log_step_ms;
    baseline->log_step_ms += slowdown / baseline->windows;

    struct regression_inputs inputs = { 0 };
    double growth = 0;
    for (int i = 0; i < SLOPE_COUNT; i++) {
        double change = log_part(tasks, i) - baseline->log_tasks[i];
        baseline->log_tasks[i] += change / baseline->windows;
        inputs.values[i] = SLOPE_SCALE * change;
        growth += change;
    }
    if (earlier == 0)
        return;
    struct estimate expected = regression_predict(&model->regression, &inputs);

    /* Neighbours also use the time in which all of the fewer tasks would have been starting. */
    double idle_share = pow(startup_share, tasks / exp(fmax(growth, 0)));
    double error = growth - (1 - idle_share) * slowdown - expected.mean;
    double scale = 1 + 1 / earlier;
    double spread = pow((SLOPE_SPREAD + startup_share) * growth, 2);
    double noise = noise_update(&model->step_noise, ASSUMED_STEP_NOISE, error, scale,
                                expected.variance + spread);

    /* A heavy neighbour slows all of a GPU's tasks at once, so their windows count as one. */
    regression_update(&model->regression, &inputs, error,
                      tasks * (scale * noise + spread) + MIN_NOISE);
}

void speed_model_learn_duration(struct speed_model *model, const struct trial_features *features,
                                double tasks, double duration_ms, double steps)
{
    steps = fmax(steps, 1);
    struct regression_inputs inputs = change_of(1, tasks);
    inputs.values[INPUT_INTERCEPT] = INTERCEPT_SCALE;
    inputs.values[INPUT_STEPS] = STEPS_SCALE * log(steps);
    for (size_t i = 0; i < MAX_FEATURES; i++)
        inputs.values[INPUT_FEATURES + i] = features->values[i];
    double drift = DURATION_DRIFT * noise_variance(&model->duration_noise, ASSUMED_DURATION_NOISE);
    regression_doubt(&model->regression, INPUT_INTERCEPT, drift / pow(INTERCEPT_SCALE, 2));
    struct estimate expected = regression_predict(&model->regression, &inputs);
    double error = log(tasks * steps / duration_ms) - expected.mean;
    double noise =
        noise_update(&model->duration_noise, ASSUMED_DURATION_NOISE, error, 1, expected.variance);
    regression_update(&model->regression, &inputs, error, noise + MIN_NOISE);
}

void speed_model_learn_utilisation(struct speed_model *model, struct utilisation before,
                                   struct utilisation after)
{
    struct regression_inputs inputs = change_of((double)before.tasks, (double)after.tasks);
    double growth = log((double)after.tasks / (double)before.tasks);
    double gain = log(fmax(after.busy, MIN_UTILISATION) / fmax(before.busy, MIN_UTILISATION));

    /* More than the growth in tasks comes from their being different ones. */
    gain = growth > 0 ? fmin(gain, growth) : fmax(gain, growth);
    double lower = fmax(fmin(before.busy, after.busy), MIN_UTILISATION);
    double spread = SLOPE_SPREAD * (fmax(before.busy, after.busy) > SATURATED ? 2 : 1);
    regression_update(
        &model->regression, &inputs, gain - regression_predict(&model->regression, &inputs).mean,
        UTILISATION_NOISE + pow(spread * growth, 2) + pow(MIN_UTILISATION / lower, 2));
}

void speed_model_doubt(struct speed_model *model, int level)
{
    regression_doubt(&model->regression, (size_t)level, pow(SLOPE_DRIFT / SLOPE_SCALE, 2));
}

void speed_model_code(struct codec *codec, struct speed_model *model)
{
    regression_code(codec, &model->regression);
    noise_code(codec, &model->step_noise);
    noise_code(codec, &model->duration_noise);
}
