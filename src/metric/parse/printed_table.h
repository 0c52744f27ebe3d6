/* Printed tables: rows of numbers under a header row, and rows of a name and a number. */
#pragma once

#include "base/buf.h"
#include "metric/parse/line_values.h"

/* A zeroed one has seen no header. */
struct printed_table {
    struct buf header;    /* the last that a row has matched */
    struct buf candidate; /* a line of the last few that may be a header */
    int rules;            /* the blank lines and borders since that */
};

/* True if the line is a row, whose values it has then added. */
bool printed_table_scan(struct printed_table *table, struct span line,
                        struct line_values *values_found);

/* Call with each line that is no row. A header has no values, but it may number folds. */
void printed_table_note(struct printed_table *table, struct span line,
                        const struct line_values *values_found);

void printed_table_free(struct printed_table *table);
