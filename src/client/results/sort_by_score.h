/* Orders the rows of a list by a score, without moving the rows themselves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct scored_row {
    double score; /* lower is better; never NaN */
    size_t row;
};

/* Scores a row by a metric's value. A value of NaN sorts last. */
struct scored_row scored_row_of(double value, bool maximize, size_t row);

/* Puts the lowest score first, and among equal scores the lowest row. */
void sort_rows(struct scored_row *rows, size_t len);
