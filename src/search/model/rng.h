/* Random numbers that are the same on every platform: the SplitMix64 generator. Users rely on a
 * seed giving the same trials in every version, so no result here may change. */
#pragma once

#include <stdint.h>

struct rng {
    uint64_t state;
};

/* A stream of its own for each seed, position and name. */
struct rng rng_for(int64_t seed, int64_t position, const char *name);

/* From 0 to `most`, both included, with equal odds. */
uint64_t rng_up_to(struct rng *rng, uint64_t most);

/* Strictly between 0 and 1. */
double rng_unit(struct rng *rng);

/* With mean 0 and deviation 1. */
double rng_normal(struct rng *rng);
