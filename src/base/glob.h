/* Patterns over relative paths. `*`, `?` and `[...]` match within one name, leading dots too, and
 * a part that is just `**` matches any number of names. Time is bounded by pattern times path. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool glob_match(const char *pattern, const char *path);

/* True if the path's last name matches one of the patterns, which hold no slash. */
bool glob_match_name(const char *const *patterns, size_t count, const char *path);

/* True if the pattern's parts before any `**` lead to `path` or through it. */
bool glob_leads_through(const char *pattern, const char *path);
