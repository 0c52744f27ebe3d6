/* Guesses how a trial that was stopped early would have ended, from trials that ran to the end. */
#pragma once

#include "metric/curve.h"

#define EXTRAPOLATE_MAX_EXAMPLES 16

/* A zeroed one has no examples. Each curve holds the loss that its trial had at each step. */
struct extrapolate {
    struct curve examples[EXTRAPOLATE_MAX_EXAMPLES];
    size_t len;
    struct curve gains; /* what the examples typically gained after each step */
    double typical;     /* of their final losses */
};

/* Copies a curve, which has a finite value. With `use_last` a trial's value is its latest report,
 * and otherwise its best so far. */
void extrapolate_add(struct extrapolate *forecast, const struct curve *curve, bool maximize,
                     bool use_last);

/* Comes after the last example, and before the first forecast. */
void extrapolate_prepare(struct extrapolate *forecast);

/* The final loss of a trial that had this one at this step. It was stopped for trailing others, so
 * it is never thought better than the typical example. A step of NaN adds no gain. */
double extrapolate_loss(const struct extrapolate *forecast, struct point stop);

void extrapolate_free(struct extrapolate *forecast);
