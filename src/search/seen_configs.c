/* A hash table with linear probing. A released entry keeps its slot. */
#include "search/seen_configs.h"

#include "base/alloc.h"

struct seen_entry {
    int64_t key;
    int64_t trial;
    enum {
        ENTRY_EMPTY,
        ENTRY_HELD,
        ENTRY_RELEASED
    } state;
};

void seen_configs_free(struct seen_configs *seen)
{
    free(seen->entries);
}

static size_t first_slot(const struct seen_configs *seen, int64_t key)
{
    return ((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32) % seen->capacity;
}

/* Returns the trial's entry for the key, or the empty slot where it belongs. */
static struct seen_entry *find(const struct seen_configs *seen, int64_t key, int64_t trial)
{
    for (size_t i = first_slot(seen, key);; i = (i + 1) % seen->capacity) {
        struct seen_entry *entry = &seen->entries[i];
        if (entry->state == ENTRY_EMPTY || (entry->key == key && entry->trial == trial))
            return entry;
    }
}

static void grow(struct seen_configs *seen)
{
    struct seen_configs old = *seen;
    seen->capacity = 2 * old.capacity + 61;
    seen->entries = xcalloc(seen->capacity, sizeof(*seen->entries));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].state != ENTRY_EMPTY)
            *find(seen, old.entries[i].key, old.entries[i].trial) = old.entries[i];
    seen_configs_free(&old);
}

bool seen_configs_set(struct seen_configs *seen, int64_t key, int64_t trial, bool holds)
{
    if (4 * seen->len >= 3 * seen->capacity)
        grow(seen);
    bool was_seen = seen_configs_has(seen, key);
    struct seen_entry *entry = find(seen, key, trial);
    seen->len += entry->state == ENTRY_EMPTY;
    *entry = (struct seen_entry){ key, trial, holds ? ENTRY_HELD : ENTRY_RELEASED };
    bool is_seen = seen_configs_has(seen, key);
    if (key >= 0)
        seen->index_count += is_seen - was_seen;
    return is_seen != was_seen;
}

bool seen_configs_has(const struct seen_configs *seen, int64_t key)
{
    if (seen->len == 0)
        return false;
    for (size_t i = first_slot(seen, key); seen->entries[i].state != ENTRY_EMPTY;
         i = (i + 1) % seen->capacity)
        if (seen->entries[i].state == ENTRY_HELD && seen->entries[i].key == key)
            return true;
    return false;
}

void seen_configs_add_indexes(const struct seen_configs *seen, int64_t **indexes, size_t *len)
{
    for (size_t i = 0; i < seen->capacity; i++)
        if (seen->entries[i].state == ENTRY_HELD && seen->entries[i].key >= 0)
            PUSH(*indexes, *len, seen->entries[i].key);
}
