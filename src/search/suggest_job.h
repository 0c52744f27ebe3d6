/* The inside of source.h's puzzle. It owns all that it points to. */
#pragma once

#include "search/model/extrapolate.h"
#include "search/model/top_k.h"
#include "search/source.h"

struct suggest_job {
    void (*suggest)(const struct study *study, struct rng *rng, struct top_k *out);
    int64_t cursor;
    struct rng rng;
    struct encoded_space shape;
    struct observation *observations; /* a guessed one has its loss when it was stopped */
    double *stops;                    /* and here, the step at which that was */
    double *points;
    size_t len;
    struct extrapolate forecast;
    struct top_k answers;
};
