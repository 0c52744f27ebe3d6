#include "client/results/sort_by_score.h"

#include <math.h>
#include <stdlib.h>

struct scored_row scored_row_of(double value, bool maximize, size_t row)
{
    return (struct scored_row){ isnan(value) ? INFINITY
                                : maximize   ? -value
                                             : value,
                                row, .is_excluded = isnan(value) };
}

struct scored_row scored_row_of_task(const struct task_row *task, bool maximize, size_t row)
{
    struct scored_row scored = scored_row_of(task->value, maximize, row);
    scored.is_excluded |= task->excluded != NULL;
    scored.is_on_front = task->on_front == OPTIONAL_TRUE;
    return scored;
}

static int compare_rows(const void *a, const void *b)
{
    const struct scored_row *first = a;
    const struct scored_row *second = b;
    if (first->is_excluded != second->is_excluded)
        return first->is_excluded ? 1 : -1;
    if (first->is_on_front != second->is_on_front)
        return first->is_on_front ? -1 : 1;
    if (first->score != second->score)
        return first->score < second->score ? -1 : 1;
    return first->row < second->row ? -1 : 1;
}

void sort_rows(struct scored_row *rows, size_t len)
{
    if (len > 1)
        qsort(rows, len, sizeof(*rows), compare_rows);
}
