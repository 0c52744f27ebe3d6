/* A scrambled Sobol sequence: points that fill a cube evenly, however many are taken. Users rely on
 * a seed giving the same trials in every version, so no result here may change. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns one coordinate of the point at `index`, strictly between 0 and 1. */
double sobol_coordinate(int64_t seed, int64_t index, size_t dimension);
