#include "client/results/sort_rows.h"

#include <stdlib.h>

static int compare_ranks(const void *a, const void *b)
{
    const struct rank *first = a;
    const struct rank *second = b;
    if (first->score != second->score)
        return first->score < second->score ? -1 : 1;
    return first->row < second->row ? -1 : 1;
}

void rank_sort(struct rank *ranks, size_t len)
{
    if (len > 1)
        qsort(ranks, len, sizeof(*ranks), compare_ranks);
}
