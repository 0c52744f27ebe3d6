/* Which configurations are taken, by their keys (grid_index.h). Several trials may hold one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct seen_configs {
    struct claim *claims;
    size_t capacity;
    size_t len;
    int64_t index_count; /* the keys from 0 up */
};

void seen_configs_free(struct seen_configs *taken);

/* Records whether a trial holds a key. True if that took the key, or freed it. */
bool seen_configs_set(struct seen_configs *taken, int64_t key, int64_t trial, bool holds);

bool seen_configs_has(const struct seen_configs *taken, int64_t key);

/* Adds the taken keys from 0 up with PUSH, in no order and perhaps repeated. */
void seen_configs_add_indexes(const struct seen_configs *taken, int64_t **indexes, size_t *len);
