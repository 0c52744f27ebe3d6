/* Remembers a file's rows by hash, to tell which rows of a rewritten file were seen before. */
#pragma once

#include <stdint.h>

#include "base/span.h"

/* Rows beyond this count are not remembered, so they always count as new. */
#define SEEN_ROWS_MAX_ROWS 500000

/* A zeroed struct has seen no row. */
struct seen_rows {
    uint64_t *rows; /* the rows of the current version of the file */
    size_t row_count;
    struct earlier_row *earlier; /* sorted; the rows of earlier versions that have not reappeared */
    size_t earlier_count;
    bool has_new_row; /* since the file was last rewritten */
};

/* Hashes one cell. A row's hash is the sum over its cells, so it does not depend on the order of
 * columns, on empty values, or on how numbers are formatted. */
uint64_t seen_rows_hash(struct span name, struct span value);

/* Records the file's next row. Returns true if the row was there before the file was rewritten. */
bool seen_rows_add(struct seen_rows *seen, uint64_t hash);

/* Call this when the file has been rewritten. */
void seen_rows_restart(struct seen_rows *seen);

/* Returns how many of the earlier rows have not reappeared. */
size_t seen_rows_count_missing(const struct seen_rows *seen);

/* Frees the rows and zeroes the struct. */
void seen_rows_free(struct seen_rows *seen);
