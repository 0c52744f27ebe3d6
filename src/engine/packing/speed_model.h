/* Estimates how a GPU's total rate of work depends on the number of tasks that share it.
 *
 * The logarithm of that rate is taken to be linear in that of the number between one level and the
 * next. Three kinds of evidence bear on the slopes: the time that one task takes for a step with
 * more and with fewer neighbours, the durations of like tasks, and the GPU's utilisation. */
#pragma once

#include "engine/packing/online_regression.h"
#include "engine/packing/trial_features.h"

/* Each level has at least a third more tasks than the one below, so that a gain can be told from
 * noise. Level 0 is one task. */
#define LEVEL_COUNT 8

int64_t level_tasks(int level);

/* Returns the lowest level that has at least this many tasks, or else the highest. */
int level_of(int64_t tasks);

/* A zeroed model has seen nothing, and expects no gain. */
struct speed_model {
    struct regression regression;
    struct noise step_noise;
    struct noise duration_noise;
};

/* The means over one task's earlier windows of steps. A zeroed baseline has none. */
struct step_baseline {
    double windows;
    double log_step_ms;
    double log_tasks[LEVEL_COUNT - 1]; /* split into the parts between one level and the next */
};

/* Returns the logarithm of the ratio of the rate with `to` tasks to that with `from`. */
struct estimate speed_model_gain(const struct speed_model *model, double from, double to);

/* Compares a window of steps with the task's earlier ones, and adds it to them. `tasks` is the mean
 * number that trained meanwhile. `startup_share` is the part of a task's time that comes before
 * its first step, which neighbours do not slow down. */
void speed_model_learn_steps(struct speed_model *model, struct step_baseline *baseline,
                             double tasks, double step_ms, double startup_share);

/* Takes an attempt that ran among a mean of `tasks`. `steps` is 0 if it showed none. */
void speed_model_learn_duration(struct speed_model *model, const struct trial_features *features,
                                double tasks, double duration_ms, double steps);

/* A GPU's mean utilisation, from 0 to 1, while it had some number of tasks. */
struct utilisation {
    int64_t tasks;
    double busy;
};

void speed_model_learn_utilisation(struct speed_model *model, struct utilisation before,
                                   struct utilisation after);

/* Trusts less what is known of the gain from this level to the next, since the tasks change. */
void speed_model_doubt(struct speed_model *model, int level);

void speed_model_code(struct codec *codec, struct speed_model *model);
