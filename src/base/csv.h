/* Splits a CSV row into cells. */
#pragma once

#include "base/span.h"

/* Returns the header's first unquoted comma, semicolon or tab, or a comma if it has none. */
char csv_find_delimiter(struct span header);

/* Consumes a cell, but not the delimiter after it. The result has no surrounding blanks or
 * quotes. Doubled quotes inside it stay doubled. */
struct span csv_take_cell(struct span *row, char delimiter);
