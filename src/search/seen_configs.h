/* Which configurations are taken, by their keys (lattice.h). Several trials may hold one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct taken {
    struct claim *claims;
    size_t capacity;
    size_t len;
    int64_t index_count; /* the keys from 0 up */
};

void taken_free(struct taken *taken);

/* Records whether a trial holds a key. True if that took the key, or freed it. */
bool taken_set(struct taken *taken, int64_t key, int64_t trial, bool holds);

bool taken_has(const struct taken *taken, int64_t key);

/* Adds the taken keys from 0 up with PUSH, in no order and perhaps repeated. */
void taken_add_indexes(const struct taken *taken, int64_t **indexes, size_t *len);
