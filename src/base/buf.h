/* A growable byte buffer, which may hold NULs. A zeroed buffer is empty and ready to use. Once
 * it has memory, `data[len]` is NUL. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/alloc.h"

struct buf {
    char *data;
    size_t len;
    size_t cap;
};

void buf_add(struct buf *buf, const void *data, size_t len);
void buf_adds(struct buf *buf, const char *text);
void buf_addc(struct buf *buf, char c);
PRINTF(2) void buf_addf(struct buf *buf, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buf_vaddf(struct buf *buf, const char *format,
                                                     va_list args);

/* Returns room for `len` more bytes. After writing there, call buf_set_len() with the new
 * length. */
NEVER_NULL char *buf_reserve(struct buf *buf, size_t len);
void buf_set_len(struct buf *buf, size_t len);

/* Removes the first `len` bytes. */
void buf_drop(struct buf *buf, size_t len);

/* Returns the contents as a string, valid until the next change. */
NEVER_NULL const char *buf_str(const struct buf *buf);

/* Hands the contents to the caller, who frees them, and leaves the buffer empty. */
NEVER_NULL char *buf_steal(struct buf *buf);

/* Frees the contents. The buffer can be used again. */
void buf_free(struct buf *buf);
DEFINE_AUTO_STRUCT(struct buf, buf_free)
