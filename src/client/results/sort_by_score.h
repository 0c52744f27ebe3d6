/* Orders the rows of a list by a score, without moving the rows themselves. */
#pragma once

#include "coordinator/api_types/task_row.h"

struct scored_row {
    double score; /* lower is better; never NaN */
    size_t row;
    bool is_excluded; /* it sorts after every other row that has a value */
    bool is_on_front; /* it sorts before every other row */
};

/* Scores a row by a metric's value. A value of NaN sorts last. */
struct scored_row scored_row_of(double value, bool maximize, size_t row);

/* Scores a row of results by its value, and by whether it is on the front or cannot be the best. */
struct scored_row scored_row_of_task(const struct task_row *task, bool maximize, size_t row);

/* Puts the lowest score first, and among equal scores the lowest row. */
void sort_rows(struct scored_row *rows, size_t len);
