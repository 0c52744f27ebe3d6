/* Predicts the memory that a task needs from the tasks like it.
 *
 * A GPU's memory can be read only as a whole, so each observation is the sum over the tasks that
 * share it. The logarithm of a task's memory is taken to be linear in its features, plus noise. */
#pragma once

#include "engine/packing/online_regression.h"
#include "engine/packing/trial_features.h"

/* A zeroed model has seen nothing. */
struct memory_model {
    double first_bytes; /* what a task needed in the first observation */
    struct regression regression;
    struct noise noise;
};

/* In bytes. Both are 0 while the model has seen nothing. */
struct memory_need {
    double likely;
    double at_most; /* far above `likely` for a task unlike any that was seen */
};

struct memory_need memory_model_predict(const struct memory_model *model,
                                        const struct trial_features *task);

/* Learns that `count` tasks, which is at least 1, together needed this much. */
void memory_model_learn(struct memory_model *model, const struct trial_features *const *tasks,
                        size_t count, double bytes);

void memory_model_code(struct codec *codec, struct memory_model *model);
