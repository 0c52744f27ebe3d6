/* Turns a JSON document, such as results.json, into JSON lines. */
#pragma once

#include "base/span.h"

/* Gives a row for each point of the curves in a whole JSON value, and then one of its scalars.
 * Nested values get dotted names. A curve is a list of objects, or lists of numbers side by side,
 * as in Keras's history. Lists of predictions, settings and the like are left out. */
void json_document_read(struct span value, struct line_sink sink);
