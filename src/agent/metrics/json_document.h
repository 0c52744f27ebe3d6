/* Converts a JSON document, such as results.json, to JSON lines. */
#pragma once

#include "base/span.h"

/* Emits one row for each point of the curves in a complete JSON value, and then one row with its
 * scalars. Nested values get dotted names. A curve is a list of objects, or parallel lists of
 * numbers as in Keras's history. Lists of predictions, settings and the like are left out. */
void json_document_read(struct span value, struct line_sink sink);
