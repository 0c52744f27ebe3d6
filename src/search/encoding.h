/* Translates between a trial's `params` and the points that models work with. The encoded space has
 * one dimension for each parameter that can vary. */
#pragma once

#include "search/grid_index.h"
#include "search/model/encoded_space.h"

struct encoding {
    struct encoded_space space;
    struct dimension_encoding *dimensions; /* parallel to those of `space` */
};

/* The grid index must outlive the encoding. */
struct encoding encoding_make(const struct grid_index *grid_index);
void encoding_free(struct encoding *encoding);

/* Fills in `point`. The `params` may come from another search space: a number just out of range is
 * clamped, and a missing value becomes NaN. Returns false if a value does not fit at all, or if
 * there is none. */
bool encoding_encode(const struct encoding *encoding, const json_t *params, double *point);

/* Returns new `params` with a value for each coordinate that is not NaN. The point must have passed
 * through encoded_space_snap(). */
json_t *encoding_decode(const struct encoding *encoding, const double *point);
