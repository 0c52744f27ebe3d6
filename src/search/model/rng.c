#include "search/model/rng.h"

#include <math.h>

static uint64_t next(struct rng *rng)
{
    uint64_t bits = rng->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static void absorb(struct rng *rng, uint64_t value)
{
    rng->state = next(rng) ^ value;
}

struct rng rng_for(int64_t seed, int64_t position, const char *name)
{
    struct rng rng = { (uint64_t)seed };
    absorb(&rng, (uint64_t)position);
    for (const char *c = name; *c; c++)
        absorb(&rng, (unsigned char)*c);
    return rng;
}

uint64_t rng_up_to(struct rng *rng, uint64_t max)
{
    if (max == UINT64_MAX)
        return next(rng);
    /* The lowest 2^64 mod count results would favour small numbers, so they are drawn again. */
    uint64_t count = max + 1;
    uint64_t bits;
    do
        bits = next(rng);
    while (bits < -count % count);
    return bits % count;
}

double rng_unit(struct rng *rng)
{
    return ((double)(next(rng) >> 12) + 0.5) * 0x1p-52;
}

/* The Box-Muller transform. */
double rng_normal(struct rng *rng)
{
    double radius = sqrt(-2 * log(rng_unit(rng)));
    return radius * cos(2 * M_PI * rng_unit(rng));
}
