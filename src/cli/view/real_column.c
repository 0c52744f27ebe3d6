#include "cli/view/real_column.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "cli/view/task_text.h"

static int compare_reals(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void real_column_add(struct real_column *column, double value)
{
    if (!isnan(value))
        PUSH(column->values, column->len, value);
}

/* Repeats are dropped, so that a value's neighbours are other values. */
void real_column_sort(struct real_column *column)
{
    if (column->len == 0)
        return;
    qsort(column->values, column->len, sizeof(double), compare_reals);
    size_t kept = 1;
    for (size_t i = 1; i < column->len; i++)
        if (column->values[i] != column->values[kept - 1])
            column->values[kept++] = column->values[i];
    column->len = kept;
}

void real_column_format(const struct real_column *column, double value, struct buf *out)
{
    const double *at = bsearch(&value, column->values, column->len, sizeof(double), compare_reals);
    double below = at > column->values ? at[-1] : NAN;
    double above = at + 1 < column->values + column->len ? at[1] : NAN;
    task_text_add_real_between(out, value, below, above);
}

void real_column_free(struct real_column *column)
{
    free(column->values);
    *column = (struct real_column){ 0 };
}
