/* Parses printed tables: rows of numbers under a header row, and rows of a name and a number. */
#pragma once

#include "base/buf.h"
#include "metric/parse/line_value_list.h"

/* A zeroed struct has seen no header. */
struct printed_table {
    struct buf header;    /* the last header that a row has matched */
    struct buf candidate; /* a recent line that may turn out to be a header */
    int separators;       /* blank lines and borders since `candidate` */
};

/* If the line is a row, adds its values and returns true. */
bool printed_table_scan(struct printed_table *table, struct span line, struct line_values *values);

/* Call this with every line that is not a row, and the values found on it. A line can be a header
 * if it has no values other than fold numbers. */
void printed_table_track_header(struct printed_table *table, struct span line,
                                const struct line_values *values);

void printed_table_free(struct printed_table *table);
