/* Lays one map of keys over another: maps merge, a null removes, and anything else replaces. */
#pragma once

#include "yaml/node.h"

/* What the keys of a map are. */
enum level {
    LEVEL_TOP,
    LEVEL_NAMES,     /* names of parameters, which may hold dots */
    LEVEL_PARAMETER, /* min, values and the like */
    LEVEL_OTHER,
};

enum level overlay_level_below(enum level level, const char *key);

/* Both are top-level maps. The members of `patch` move, so it is of no use afterwards. */
void overlay_apply(struct node *root, struct node *patch);
