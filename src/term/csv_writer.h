#pragma once

#include "base/json.h"

/* Adds one field as RFC 4180 has it, and nothing for a null. Text that a spreadsheet would take
 * for a formula gets an apostrophe in front. */
void csv_add_field(struct buf *out, const json_t *value);
