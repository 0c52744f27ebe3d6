/* Counts and numbers the configurations of a space without listing them. They are in the order of
 * the parameters' levels, the last changing fastest. One that is inactive multiplies nothing. */
#pragma once

#include "search/param_levels.h"

/* The child is active only if the parent is, and is at one of these levels. */
struct link {
    size_t parent, child;
    int64_t *levels;
    size_t len;
};

struct grid_index {
    struct axis *axes; /* one for each parameter */
    size_t len;
    struct link *links; /* one for each condition, and for each member of a group */
    size_t link_count;
    int64_t size;   /* or AXIS_ENDLESS */
    json_t *counts; /* of the parts that have been counted */
};

/* The space must outlive it. */
struct grid_index grid_index_make(const struct space *space, bool for_grid);
void grid_index_free(struct grid_index *grid_index);

/* Returns new `params`. The index is below the size, which is not endless. */
json_t *grid_index_point(struct grid_index *grid_index, int64_t index);

/* The index of a configuration. For one that has none, a hash of it that is below 0. */
int64_t grid_index_key(struct grid_index *grid_index, const json_t *params);
