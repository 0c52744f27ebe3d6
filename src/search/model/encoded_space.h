/* A search space as the models see it. A point has one coordinate for each dimension: the number of
 * a category, or a position from 0 to 1. The coordinate is NaN if a condition makes the dimension
 * inactive. The point of a trial may lie outside those bounds, but that of a suggestion never. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "search/model/rng.h"

/* A dimension is active only if an earlier one, `parent`, is at one of these coordinates. */
struct dimension_condition {
    size_t parent;
    double *active_at;
    size_t len;
};

struct dimension {
    bool is_category;
    double *levels; /* the coordinates that it can take, ascending; NULL if it can take any */
    size_t level_count;
    struct dimension_condition *conditions;
    size_t condition_count;
};

struct point_repairer {
    /* Moves a valid point to an allowed one. */
    void (*repair)(struct point_repairer *repairer, double *point, struct rng *rng);
    void (*destroy)(struct point_repairer *repairer);
};

/* Owns everything that it points to. */
struct encoded_space {
    struct dimension *dimensions;
    size_t len;
    struct point_repairer *repairer; /* NULL if every point is allowed; a copy has none */
    double *pins; /* NULL, or the coordinates that all suggestions must have, with NaN for any */
};

struct encoded_space encoded_space_copy(const struct encoded_space *space);
void encoded_space_free(struct encoded_space *space);

/* Returns the index of the level nearest to a coordinate. The dimension must have levels. */
size_t dimension_nearest(const struct dimension *dimension, double coordinate);

/* True for a position outside the range, and for a category that is not listed. */
static inline bool dimension_excludes(const struct dimension *dimension, double coordinate)
{
    return coordinate < 0 ||
           coordinate > (dimension->is_category ? (double)dimension->level_count - 1 : 1);
}

/* False if some dimension excludes the point's coordinate. */
bool encoded_space_contains(const struct encoded_space *space, const double *point);

/* Returns a uniformly random category or position. */
double dimension_draw(const struct dimension *dimension, struct rng *rng);

/* Makes a point valid: within bounds, on levels, and with a coordinate for exactly the active
 * dimensions. Missing coordinates are drawn at random. Under a constraint any coordinate may
 * change, so that the point is allowed. */
void encoded_space_snap(const struct encoded_space *space, double *point, struct rng *rng);
