/* Makes whole configurations without a model. */
#pragma once

#include "search/grid_index.h"

enum draw_kind {
    DRAW_RANDOM, /* from each parameter's distribution */
    DRAW_SOBOL,  /* the same, but spread evenly over the positions */
    DRAW_FLAT,   /* with equal odds for every level, if a parameter has levels */
};

struct draw {
    enum draw_kind kind;
    int64_t seed;
    int64_t position;
};

/* Returns new `params` for the active parameters: what `given` has, and draws for the rest.
 * `given` may be NULL. */
json_t *draw_params(const struct grid_index *grid_index, struct draw draw, const json_t *given);
