/* Base64 with the standard alphabet and padding. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

void base64_add(struct buf *out, const void *data, size_t len);

/* Decodes `text` and appends the bytes, skipping white space. Returns false if it is not base64. */
MUST_CHECK bool base64_read(const char *text, struct buf *out);
