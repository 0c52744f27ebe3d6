#include "stopping/rungs.h"

#include <math.h>

#define HIGHEST_RUNG 1e15

/* A rung at every step would cost memory for each step of each trial. */
#define MEDIAN_SPACING 1.25

static void add_rung(struct rungs *rungs, double iteration)
{
    if (iteration < 1 || iteration > HIGHEST_RUNG)
        return;
    if (rungs->len == 0 || (int64_t)iteration > rungs->at[rungs->len - 1])
        rungs->at[rungs->len++] = (int64_t)iteration;
}

struct rungs rungs_of(const struct spec_stopping *stopping)
{
    struct rungs rungs = { 0 };
    if (stopping->kind == STOPPING_NONE || stopping->kind == STOPPING_AUTO)
        return rungs;
    if (rungs_are_endless(stopping)) {
        double factor = stopping->kind == STOPPING_MEDIAN ? MEDIAN_SPACING : stopping->eta;
        for (int k = 0; k < RUNGS_MAX; k++)
            add_rung(&rungs, (double)MAX(stopping->min_iter, 1) * pow(factor, k));
    } else {
        for (int64_t k = MIN(stopping->brackets, RUNGS_MAX); k > 0; k--)
            add_rung(&rungs, (double)stopping->max_iter / pow(stopping->eta, (double)k));
    }
    return rungs;
}

bool rungs_are_endless(const struct spec_stopping *stopping)
{
    if (stopping->kind == STOPPING_AUTO)
        return false;
    return stopping->kind == STOPPING_MEDIAN || stopping->max_iter == 0 || stopping->brackets == 0;
}

const char *rungs_unit(const struct spec_metric *metric)
{
    return metric->step ? metric->step : "report";
}
