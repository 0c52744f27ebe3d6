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

/* Fills in `point`. The `params` may come from another search space, or from a user. A number out
 * of range gets its true position, below 0 or above 1. An unlisted choice gets a category beyond
 * the listed ones, and a missing value becomes NaN. Returns false if there is no value, or if one
 * has no place, as 0 has none on a logarithmic scale. */
bool encoding_encode(const struct encoding *encoding, const json_t *params, double *point);

/* Returns a new point with the coordinates in `whole` of the `given` parameters, and of those that
 * make them active. It has NaN for the others, and for a value that the space has nothing near. */
double *encoding_encode_given(const struct encoding *encoding, const json_t *given,
                              const json_t *whole);

/* Returns new `params` with a value for each coordinate that is not NaN. The point must have passed
 * through encoded_space_snap(). */
json_t *encoding_decode(const struct encoding *encoding, const double *point);
