/* Operations on the text of paths. Nothing here looks at the file system. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

/* Returns a copy of `path` if it is absolute, or else "FOLDER/PATH". The caller frees it. */
NEVER_NULL char *path_resolve(const char *folder, const char *path);

/* Returns the part of `path` below `folder`, which points into `path`: "" for the folder itself,
 * and NULL for a path outside it. `folder` must not end in a slash. */
const char *path_within(const char *path, const char *folder);

/* True if `path` is inside `folder` and is not the folder itself. */
bool path_is_below(const char *path, const char *folder);
