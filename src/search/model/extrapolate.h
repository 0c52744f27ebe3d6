/* Estimates the final loss of a pruned trial from the curves of trials that ran to the end. */
#pragma once

#include "metric/curve.h"

#define EXTRAPOLATE_MAX_EXAMPLES 16

/* A zeroed struct has no examples. Each curve holds its trial's loss at each step. */
struct extrapolator {
    struct curve examples[EXTRAPOLATE_MAX_EXAMPLES];
    size_t len;
    struct curve gains; /* the median improvement of the examples after each step */
    double median_loss; /* the median of their final losses */
};

/* Copies a curve, which must have a finite value. With `use_last` a trial's value is its latest
 * report, and otherwise its best so far. */
void extrapolate_add(struct extrapolator *extrapolator, const struct curve *curve, bool maximize,
                     bool use_last);

/* Call this after the last extrapolate_add() and before extrapolate_loss(). */
void extrapolate_prepare(struct extrapolator *extrapolator);

/* Estimates the final loss of a trial that was stopped at this step with this loss. The trial was
 * pruned for trailing others, so the estimate is never better than `median_loss`. If the step is
 * NaN, no improvement is assumed. */
double extrapolate_loss(const struct extrapolator *extrapolator, struct point stop);

void extrapolate_free(struct extrapolator *extrapolator);
