/* The set of configurations that trials have used, identified by grid_index_key(). Several trials
 * may hold the same key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed struct is an empty set. */
struct seen_configs {
    struct seen_entry *entries;
    size_t capacity;
    size_t len;
    int64_t index_count; /* how many of the held keys are grid indexes, not hashes */
};

void seen_configs_free(struct seen_configs *seen);

/* Records whether a trial holds a key. Returns true if that added the key to the set or removed
 * it. */
bool seen_configs_set(struct seen_configs *seen, int64_t key, int64_t trial, bool holds);

bool seen_configs_has(const struct seen_configs *seen, int64_t key);

/* Appends the keys that are grid indexes with PUSH(), in no order and perhaps repeated. */
void seen_configs_add_indexes(const struct seen_configs *seen, int64_t **indexes, size_t *len);
