/* Writes CSV fields as RFC 4180 defines them, in a form that is safe to open in a spreadsheet. */
#pragma once

#include "base/json.h"

/* Adds one field. Control sequences are dropped, and text that a spreadsheet would take for a
 * formula gets an apostrophe in front. */
void csv_add_text(struct buf *out, const char *text);

/* Adds a string as csv_add_text() does, nothing for a null or NULL, and any other value as JSON. */
void csv_add_field(struct buf *out, const json_t *value);
