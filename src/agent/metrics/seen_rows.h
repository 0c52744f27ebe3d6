/* Tells which rows of a rewritten file it had before. A row is known by a hash of its values. */
#pragma once

#include <stdint.h>

#include "base/span.h"

/* Rows past this many are always taken for new. */
#define SEEN_ROWS_MAX_ROWS 500000

/* A zeroed one knows no row. */
struct seen_rows {
    uint64_t *rows; /* of the file as it is now */
    size_t row_count;
    struct earlier_row *earlier; /* sorted; those that it had, and does not have again yet */
    size_t earlier_count;
    bool has_new_row; /* since the file was last rewritten */
};

/* Add these up for a row's hash. Neither the order of columns counts, nor an empty value, nor how
 * a number is spelled. */
uint64_t seen_rows_hash(struct span name, struct span value);

/* Notes the file's next row. True if it was there before the file was rewritten. */
bool seen_rows_add(struct seen_rows *repeats, uint64_t hash);

/* The file starts again. */
void seen_rows_restart(struct seen_rows *repeats);

/* How many of the earlier rows have not come again. */
size_t seen_rows_count_missing(const struct seen_rows *repeats);

/* Leaves it as if zeroed. */
void seen_rows_free(struct seen_rows *repeats);
