/* Reuses an empty directory from one attempt to the next by renaming it. Creating and removing a
 * directory allocates and frees a disk block, which costs more than everything else that a small
 * task needs. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Holds at most one directory. A zeroed pool is empty. */
struct dir_pool {
    char *path;
};

/* Puts an empty directory at `path`, replacing whatever was there. It uses the pooled directory
 * if there is one. */
MUST_CHECK int dir_pool_take(struct dir_pool *pool, const char *path, struct error *err);

/* Moves the pooled directory to `path`, replacing whatever was there. Returns false if the pool was
 * empty or the move failed. The pool is empty afterwards. */
bool dir_pool_reuse(struct dir_pool *pool, const char *path);

/* True if `path` is an empty directory or does not exist. */
bool dir_pool_is_empty(const char *path);

/* Pools the directory at `path`, without moving it, if it is empty. Anything else at `path` is
 * deleted. */
void dir_pool_give_back(struct dir_pool *pool, const char *path);

/* Frees the pooled directory's path by renaming it to one that starts with `prefix` and is
 * unique to this process. */
void dir_pool_park(struct dir_pool *pool, const char *prefix);
