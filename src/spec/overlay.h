/* Merges one map of keys into another: maps merge, a null removes a key, and anything else
 * replaces. */
#pragma once

#include "yaml/node.h"

/* The kind of map at some depth of a document. */
enum overlay_level {
    OVERLAY_TOP,
    OVERLAY_PARAMETER_NAMES, /* names of parameters, which may hold dots */
    OVERLAY_PARAMETER,       /* min, values and the like */
    OVERLAY_OTHER,
};

/* Returns the level of the map under `key`. */
enum overlay_level overlay_level_below(enum overlay_level level, const char *key);

/* Both arguments are top-level maps. The members of `patch` are moved, so it cannot be used
 * afterwards. */
void overlay_apply(struct node *root, struct node *patch);
