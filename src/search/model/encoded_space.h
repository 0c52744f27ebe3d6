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
struct encoded_space {
    struct dimension *dimensions;
    size_t len;
};

struct encoded_space encoded_space_copy(const struct encoded_space *shape);
void encoded_space_free(struct encoded_space *shape);

/* The index of the level nearest to a coordinate. The dimension must have levels. */
size_t dimension_nearest(const struct dimension *dimension, double coordinate);

/* Any coordinate, with equal odds for each category or each stretch of the same length. */
double dimension_draw(const struct dimension *dimension, struct rng *rng);

/* Makes a point one that can be tried: within bounds, on levels, and with a coordinate for just
 * the dimensions that count. Any that it lacks are drawn. */
void encoded_space_settle(const struct encoded_space *shape, double *point, struct rng *rng);
