#include "search/model/sobol.h"

#include "base/macros.h"
#include "search/model/rng.h"

#define BITS 32

/* Primitive polynomials and first direction numbers, as S. Joe and F. Y. Kuo found them for
 * "Constructing Sobol sequences with better two-dimensional projections" (2008). */
static const struct generator {
    uint8_t polynomial;
    uint8_t first[7];
} generators[] = {
    { 1, { 0 } },
    { 3, { 1 } },
    { 7, { 1, 3 } },
    { 11, { 1, 3, 1 } },
    { 13, { 1, 1, 1 } },
    { 19, { 1, 1, 3, 3 } },
    { 25, { 1, 3, 5, 13 } },
    { 37, { 1, 1, 5, 5, 17 } },
    { 41, { 1, 1, 5, 5, 5 } },
    { 47, { 1, 1, 7, 11, 19 } },
    { 55, { 1, 1, 5, 1, 1 } },
    { 59, { 1, 1, 1, 3, 11 } },
    { 61, { 1, 3, 5, 5, 31 } },
    { 67, { 1, 3, 3, 9, 7, 49 } },
    { 91, { 1, 1, 1, 15, 21, 21 } },
    { 97, { 1, 3, 1, 13, 27, 49 } },
    { 103, { 1, 1, 1, 15, 7, 5 } },
    { 109, { 1, 3, 1, 15, 13, 25 } },
    { 115, { 1, 1, 5, 5, 19, 61 } },
    { 131, { 1, 3, 7, 11, 23, 15, 103 } },
    { 137, { 1, 3, 7, 13, 13, 15, 69 } },
    { 143, { 1, 1, 3, 13, 7, 35, 63 } },
    { 145, { 1, 3, 5, 9, 1, 25, 53 } },
    { 157, { 1, 3, 1, 13, 9, 35, 107 } },
    { 167, { 1, 3, 1, 5, 27, 61, 31 } },
    { 171, { 1, 1, 5, 11, 19, 41, 61 } },
    { 185, { 1, 3, 5, 3, 3, 13, 69 } },
    { 191, { 1, 1, 7, 13, 1, 19, 1 } },
    { 193, { 1, 3, 7, 5, 13, 19, 59 } },
    { 203, { 1, 1, 3, 9, 25, 29, 41 } },
    { 211, { 1, 3, 5, 13, 23, 1, 55 } },
    { 213, { 1, 3, 7, 3, 13, 59, 17 } },
};

static uint32_t generate(const struct generator *generator, uint32_t index)
{
    int degree = BITS - 1 - __builtin_clz(generator->polynomial);
    uint32_t numbers[BITS] = { 0 };
    uint32_t bits = 0;
    for (int k = 0; index; k++, index >>= 1) {
        numbers[k] = degree == 0 ? 1 : k < degree ? generator->first[k] : numbers[k - degree];
        for (int back = 1; k >= degree && back <= degree; back++)
            if (generator->polynomial >> (degree - back) & 1)
                numbers[k] ^= numbers[k - back] << back;
        if (index & 1)
            bits ^= numbers[k] << (BITS - 1 - k);
    }
    return bits;
}

/* Owen scrambling: each bit is flipped at random, seeded by the bits above it. */
static uint32_t scramble(uint32_t bits, struct rng rng)
{
    uint32_t flips = 0;
    for (int k = BITS - 1; k >= 0; k--) {
        flips |= (uint32_t)rng_up_to(&rng, 1) << k;
        rng.state = rng_up_to(&rng, UINT64_MAX) ^ (bits >> k & 1);
    }
    return bits ^ flips;
}

double sobol_coordinate(int64_t seed, int64_t index, size_t dimension)
{
    /* Further dimensions use the table again, with the points in another order. */
    size_t pass = dimension / ARRAY_LEN(generators);
    uint32_t position = (uint32_t)index;
    if (pass > 0)
        position = scramble(position, rng_for(seed, (int64_t)pass, "sobol order"));
    uint32_t bits = generate(&generators[dimension % ARRAY_LEN(generators)], position);
    return (scramble(bits, rng_for(seed, (int64_t)dimension, "sobol")) + 0.5) * 0x1p-32;
}
