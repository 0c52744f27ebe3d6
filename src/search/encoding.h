/* Translates between `params` and the points that models work with. The shape has a dimension for
 * each parameter that can vary. */
#pragma once

#include "search/grid_index.h"
#include "search/model/encoded_space.h"

struct encoding {
    struct encoded_space shape;
    struct legend *legends; /* one for each dimension */
};

/* The lattice must outlive it. */
struct encoding encoding_make(const struct grid_index *grid_index);
void encoding_free(struct encoding *encoding);

/* False if `params`, which may be another space's, are too far from this one to say anything about
 * it. A number just out of range is moved into it, and a missing value gives NaN. */
bool encoding_locate(const struct encoding *encoding, const json_t *params, double *point);

/* Returns new `params` with a value for each of a settled point's coordinates, and no others. */
json_t *encoding_read(const struct encoding *encoding, const double *point);
