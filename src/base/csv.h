/* The cells of a CSV row. */
#pragma once

#include "base/span.h"

/* The first comma, semicolon or tab of a header that is not in quotes; a comma if it has none. */
char csv_find_delimiter(struct span header);

/* Consumes a cell, but not the delimiter after it. The result lacks the blanks and quotes around
 * the cell, and keeps doubled quotes as they are. */
struct span csv_take_cell(struct span *row, char delimiter);
