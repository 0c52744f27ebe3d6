/* Empty folders that pass from one attempt to the next by renaming. Making and removing a folder
 * takes a disk block and gives it back, which costs more than all else that a small task needs. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* A zeroed one has no folder. */
struct dir_pool {
    char *path;
};

/* Leaves an empty folder at `path`, whatever was there. It is the spare, if there is one. */
MUST_CHECK int dir_pool_take(struct dir_pool *spare, const char *path, struct error *err);

/* True if there is an empty folder at `path`, or nothing. */
bool dir_pool_is_empty(const char *path);

/* An empty folder at `path` becomes the spare where it is, and anything else is deleted. */
void dir_pool_give_back(struct dir_pool *spare, const char *path);

/* Moves the spare out of the way, to a name that starts with `prefix` and is this process's own. It
 * need not be empty. */
void dir_pool_park(struct dir_pool *spare, const char *prefix);
