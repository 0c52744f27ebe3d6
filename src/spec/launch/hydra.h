/* Values in the grammar of Hydra's overrides. */
#pragma once

#include "base/json.h"

/* Adds a value so that Hydra reads it back with its type: null, 1e-05, 'a,b', [1,2], {a:1}. An
 * interpolation in text is left for Hydra to resolve. */
void hydra_add_value(struct buf *out, const json_t *value);
