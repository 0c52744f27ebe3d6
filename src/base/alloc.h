/* Allocation that aborts when memory runs out. Cap any size that comes from outside first. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *pointer, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t len);
NEVER_NULL PRINTF(1) char *xasprintf(const char *format, ...);

/* Frees `*slot` and puts a copy of `text`, which may be NULL, in its place. */
void xstrset(char **slot, const char *text);

/* Returns `items`, reallocated if needed, with room for `len` + 1 items. The allocation doubles
 * whenever `len` is a power of two, so an array needs no capacity field. */
NEVER_NULL void *xgrow(void *items, size_t len, size_t item_size);

/* Appends to an array that only PUSH allocates. `len` may shrink between calls. */
#define PUSH(items, len, item)                                                                     \
    do {                                                                                           \
        (items) = xgrow((items), (len), sizeof(__typeof__(*(items))));                             \
        (items)[(len)] = (item);                                                                   \
        (len)++;                                                                                   \
    } while (0)

static inline void free_cleanup(void *pointer)
{
    free(*(void **)pointer);
}
#define AUTO_FREE AUTO(free)
