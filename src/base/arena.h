/* An allocator for data that is freed all at once. A zeroed arena is empty and ready to use. */
#pragma once

#include <stddef.h>

#include "base/alloc.h"

struct arena {
    struct arena_block *blocks;
};

/* Returns zeroed memory, aligned for any type, that lives until arena_free(). */
NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL char *arena_strndup(struct arena *arena, const char *text, size_t len);

void arena_free(struct arena *arena);
DEFINE_AUTO_STRUCT(struct arena, arena_free)
