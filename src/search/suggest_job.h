/* The inside of source.h's puzzle. It owns all that it points to. */
#pragma once

#include "search/model/extrapolate.h"
#include "search/model/top_k.h"
#include "search/source.h"

struct puzzle {
    void (*suggest)(const struct study *study, struct rng *rng, struct shortlist *out);
    int64_t cursor;
    struct rng rng;
    struct shape shape;
    struct observation *observations; /* a guessed one has its loss when it was stopped */
    double *stops;                    /* and here, the step at which that was */
    double *points;
    size_t len;
    struct forecast forecast;
    struct shortlist answers;
};
