/* Puts the rows of a list in order of a score. */
#pragma once

#include <stddef.h>

struct rank {
    double score; /* never NaN */
    size_t row;
};

/* The lowest score comes first, and of equal ones the lowest row. */
void rank_sort(struct rank *ranks, size_t len);
