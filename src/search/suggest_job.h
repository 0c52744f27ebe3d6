/* One call of a model, with its own copy of the trials. task_source.h declares the functions. */
#pragma once

#include "search/methods.h"
#include "search/model/extrapolate.h"
#include "search/task_source.h"

struct suggest_job {
    suggest_fn *suggest;
    int64_t cursor;
    struct rng rng;
    struct encoded_space space;
    struct observation *observations; /* a pruned trial's has its loss at the time it was stopped */
    double *stop_steps;               /* for each observation, the step at which it was stopped */
    double *estimates;                /* for each observation, a loss_estimator's loss; or NULL */
    double *numbers;                  /* what the observations point to */
    size_t len;
    size_t other_objectives;
    struct extrapolator extrapolator;
    struct top_k candidates;
};
