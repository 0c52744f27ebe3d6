/* Random numbers that are the same on every platform: the SplitMix64 generator. Users rely on a
 * seed giving the same trials in every version, so no result here may change. */
#pragma once

#include <stdint.h>

struct rng {
    uint64_t state;
};

/* Returns an independent stream for each seed, position and name. */
struct rng rng_for(int64_t seed, int64_t position, const char *name);

/* Returns a uniform integer from 0 to `max`, both included. */
uint64_t rng_up_to(struct rng *rng, uint64_t max);

/* Returns a uniform real strictly between 0 and 1. */
double rng_unit(struct rng *rng);

/* Returns a draw from the standard normal distribution. */
double rng_normal(struct rng *rng);
