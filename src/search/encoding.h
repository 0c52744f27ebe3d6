/* Translates between `params` and the points that models work with. The shape has a dimension for
 * each parameter that can vary. */
#pragma once

#include "search/grid_index.h"
#include "search/model/encoded_space.h"

struct chart {
    struct shape shape;
    struct legend *legends; /* one for each dimension */
};

/* The lattice must outlive it. */
struct chart chart_make(const struct lattice *lattice);
void chart_free(struct chart *chart);

/* False if `params`, which may be another space's, are too far from this one to say anything about
 * it. A number just out of range is moved into it, and a missing value gives NaN. */
bool chart_locate(const struct chart *chart, const json_t *params, double *point);

/* Returns new `params` with a value for each of a settled point's coordinates, and no others. */
json_t *chart_read(const struct chart *chart, const double *point);
