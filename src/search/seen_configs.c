/* A hash table with linear probing. A claim that is given up keeps its place. */
#include "search/seen_configs.h"

#include "base/alloc.h"

struct claim {
    int64_t key;
    int64_t trial;
    enum {
        CLAIM_VACANT,
        CLAIM_HELD,
        CLAIM_GIVEN_UP
    } state;
};

void seen_configs_free(struct seen_configs *taken)
{
    free(taken->claims);
}

static size_t home_of(const struct seen_configs *taken, int64_t key)
{
    return ((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % taken->capacity;
}

/* The trial's claim on the key, or the vacant place for it. */
static struct claim *find(const struct seen_configs *taken, int64_t key, int64_t trial)
{
    for (size_t i = home_of(taken, key);; i = (i + 1) % taken->capacity) {
        struct claim *claim = &taken->claims[i];
        if (claim->state == CLAIM_VACANT || (claim->key == key && claim->trial == trial))
            return claim;
    }
}

static void grow(struct seen_configs *taken)
{
    struct seen_configs old = *taken;
    taken->capacity = 2 * old.capacity + 61;
    taken->claims = xcalloc(taken->capacity, sizeof(*taken->claims));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.claims[i].state != CLAIM_VACANT)
            *find(taken, old.claims[i].key, old.claims[i].trial) = old.claims[i];
    seen_configs_free(&old);
}

bool seen_configs_set(struct seen_configs *taken, int64_t key, int64_t trial, bool holds)
{
    if (4 * taken->len >= 3 * taken->capacity)
        grow(taken);
    bool was_taken = seen_configs_has(taken, key);
    struct claim *claim = find(taken, key, trial);
    taken->len += claim->state == CLAIM_VACANT;
    *claim = (struct claim){ key, trial, holds ? CLAIM_HELD : CLAIM_GIVEN_UP };
    bool is_taken = seen_configs_has(taken, key);
    if (key >= 0)
        taken->index_count += is_taken - was_taken;
    return is_taken != was_taken;
}

bool seen_configs_has(const struct seen_configs *taken, int64_t key)
{
    if (taken->len == 0)
        return false;
    for (size_t i = home_of(taken, key); taken->claims[i].state != CLAIM_VACANT;
         i = (i + 1) % taken->capacity)
        if (taken->claims[i].state == CLAIM_HELD && taken->claims[i].key == key)
            return true;
    return false;
}

void seen_configs_add_indexes(const struct seen_configs *taken, int64_t **indexes, size_t *len)
{
    for (size_t i = 0; i < taken->capacity; i++)
        if (taken->claims[i].state == CLAIM_HELD && taken->claims[i].key >= 0)
            PUSH(*indexes, *len, taken->claims[i].key);
}
