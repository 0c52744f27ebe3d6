/* Shell wildcards for a single name: `*`, `?`, `[...]`, and a backslash that escapes the next
 * character. Unlike fnmatch(), this reads UTF-8 in every locale, so all machines agree. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* A name's leading dot is matched only by a literal dot. */
bool wildcard_match(const char *pattern, const char *name);

/* Returns the unescaped pattern, which the caller frees, or NULL if it contains a wildcard. */
char *wildcard_literal(const char *pattern);

/* Appends a pattern that matches only `text`. */
void wildcard_add_escaped(struct buf *out, const char *text);
