/* Empty folders that pass from one attempt to the next by renaming. Making and removing a folder
 * takes a disk block and gives it back, which costs more than all else that a small task needs. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Leaves an empty folder at `path`, whatever was there. It is `spare`, if that exists. */
MUST_CHECK int spare_take(const char *spare, const char *path, struct error *err);

/* True if there is an empty folder at `path`, or nothing. */
bool spare_is_empty(const char *path);

/* An empty folder at `path` becomes `spare`, and anything else is deleted. */
void spare_give_back(const char *spare, const char *path);
