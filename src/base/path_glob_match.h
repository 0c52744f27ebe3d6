/* Glob patterns over relative paths. `*`, `?` and `[...]` match within one name, including a
 * leading dot. A component that is just `**` matches any number of names. The time taken is at
 * most the pattern's length times the path's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool glob_match(const char *pattern, const char *path);

/* True if the path's last name matches one of the patterns, which hold no slash. */
bool glob_match_name(const char *const *patterns, size_t count, const char *path);

/* True if the pattern's leading components, up to any `**`, match `path`. A match could then be
 * at `path` or below it. */
bool glob_leads_through(const char *pattern, const char *path);
