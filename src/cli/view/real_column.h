/* The reals of one column of a table, which are printed with enough digits to tell them apart. */
#pragma once

#include <stddef.h>

#include "base/buf.h"

/* A zeroed column is empty. Add every value, then sort, then format. */
struct real_column {
    double *values;
    size_t len;
};

/* A NaN adds nothing. */
void real_column_add(struct real_column *column, double value);

void real_column_sort(struct real_column *column);

/* `value` must be one of the column's. */
void real_column_format(const struct real_column *column, double value, struct buf *out);

void real_column_free(struct real_column *column);
