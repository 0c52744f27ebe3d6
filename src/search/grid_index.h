/* Counts and numbers the configurations of a search space without listing them. They are ordered by
 * the parameters' levels, with the last parameter changing fastest. A parameter that a condition
 * makes inactive adds no configurations. */
#pragma once

#include "search/param_levels.h"

/* The child parameter is active only if the parent is active and at one of these levels. */
struct axis_dependency {
    size_t parent, child;
    int64_t *levels;
    size_t len;
};

struct grid_index {
    struct axis *axes; /* one for each parameter */
    size_t len;
    struct axis_dependency *dependencies; /* one for each condition and each group member */
    size_t dependency_count;
    int64_t size;   /* or AXIS_ENDLESS */
    json_t *counts; /* a cache of the sizes of independent groups of parameters */
};

/* The space must outlive the index. `for_grid` chooses a grid's steps, in place of the values that
 * sampling can give. */
struct grid_index grid_index_make(const struct space *space, bool for_grid);
void grid_index_free(struct grid_index *grid_index);

/* Returns the configuration at `index` as new `params`. The size must be finite, and `index` below
 * it. */
json_t *grid_index_point(struct grid_index *grid_index, int64_t index);

/* Returns the index of a configuration. One that is not on the grid, or whose space is endless,
 * gets a negative hash instead. */
int64_t grid_index_key(struct grid_index *grid_index, const json_t *params);
