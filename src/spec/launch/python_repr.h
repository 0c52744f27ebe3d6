/* Values as Python prints them, which is what training scripts are written to read. */
#pragma once

#include "base/json.h"

/* As str() does: True, None, 1e-05, text without quotes, [1, 'a'], {'a': 1}. */
void python_add_str(struct buf *out, const json_t *value);
