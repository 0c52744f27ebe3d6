/* Samples whole configurations without a model. */
#pragma once

#include "search/grid_index.h"

enum draw_kind {
    DRAW_RANDOM,  /* from each parameter's distribution */
    DRAW_SOBOL,   /* from the same distributions, but spread evenly over successive positions */
    DRAW_UNIFORM, /* with equal probability for every level, if the parameter has levels */
};

struct draw {
    enum draw_kind kind;
    int64_t seed;
    int64_t position;
};

/* Returns new `params` with a value for each active parameter. Values in `given`, which may be
 * NULL, are kept and the rest are drawn. The same `draw` always gives the same values. */
json_t *draw_params(const struct grid_index *grid_index, struct draw draw, const json_t *given);
