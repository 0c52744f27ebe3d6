/* A space as the models see it. A point has a coordinate for each dimension: the number of a
 * category, or else a place from 0 to 1; and NaN where a condition leaves the dimension out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "search/model/rng.h"

/* A dimension counts only if an earlier one is at one of these coordinates. */
struct gate {
    size_t parent;
    double *open_at;
    size_t len;
};

struct dimension {
    bool is_category;
    double *levels; /* the coordinates that it can take, ascending; NULL if it can take any */
    size_t level_count;
    struct gate *gates;
    size_t gate_count;
};

/* It owns all that it points to. */
struct shape {
    struct dimension *dimensions;
    size_t len;
};

struct shape shape_copy(const struct shape *shape);
void shape_free(struct shape *shape);

/* The index of the level nearest to a coordinate. The dimension must have levels. */
size_t dimension_nearest(const struct dimension *dimension, double coordinate);

/* Any coordinate, with equal odds for each category or each stretch of the same length. */
double dimension_draw(const struct dimension *dimension, struct rng *rng);

/* Makes a point one that can be tried: within bounds, on levels, and with a coordinate for just
 * the dimensions that count. Any that it lacks are drawn. */
void shape_settle(const struct shape *shape, double *point, struct rng *rng);
