/* Counts and numbers the configurations of a search space without listing them. They are ordered by
 * the parameters' levels, with the last parameter changing fastest. A parameter that a condition
 * makes inactive adds no configurations, and those that the constraint rules out have no number. */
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
    int64_t size;                  /* or AXIS_ENDLESS */
    json_t *counts;                /* a cache of the sizes of independent groups of parameters */
    struct allowed_space *allowed; /* NULL without a constraint */
    int64_t full_size;             /* what `size` would be without it */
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

/* Marks are a string with one character for each parameter, which is GRID_INDEX_OPEN until the
 * parameter has been given a level or ruled out. The caller frees them. */
#define GRID_INDEX_OPEN 'o'
char *grid_index_new_marks(const struct grid_index *grid_index, char mark);

/* Gives a parameter a level, or AXIS_NO_LEVEL, and closes every parameter that this rules out. */
void grid_index_assign_level(const struct grid_index *grid_index, char *marks, size_t index,
                             int64_t level);

/* Returns how many levels, from this one on, leave the same parameters open. */
int64_t grid_index_measure_range(const struct grid_index *grid_index, size_t index, int64_t level);
