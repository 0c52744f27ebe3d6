/* Values as Python prints them, which is what training scripts are written to read. */
#pragma once

#include "base/json.h"

/* Appends a value as str() prints it: True, None, 1e-05, text without quotes, [1, 'a'], {'a':
 * 1}. */
void python_repr_add_str(struct buf *out, const json_t *value);
