/* Puts parameters into a configuration's tree. */
#pragma once

#include "spec/config/config_value.h"

struct config_merge {
    struct arena *arena;
    const struct config_format *format;
    struct config_value *root; /* each step replaces what it changes with a copy */

    /* Set when a name is added that the file lacks: that dotted name, and a similar existing one or
     * NULL. */
    const char *added;
    const char *similar;
};

/* Gives a dotted name a value. A part of the name may number an item of a list, and a key that
 * holds dots is matched whole. An object is merged into a map that is there. In a format without
 * null, null removes the key. ERR_INVALID if the name leads through a scalar or past a list's end,
 * or if the format cannot hold the value. */
MUST_CHECK int config_merge_put(struct config_merge *merge, const char *name, const json_t *value,
                                struct error *err);
