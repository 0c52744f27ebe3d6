/* The output of a model: the best few distinct points among those that it has scored. */
#pragma once

#include "search/model/study_data.h"

#define TOP_K_MAX 8

struct top_k {
    size_t width;   /* of a point */
    double *points; /* best first */
    double scores[TOP_K_MAX];
    size_t len;
};

struct top_k top_k_make(size_t width);
void top_k_free(struct top_k *list);

static inline double *top_k_point(const struct top_k *list, size_t rank)
{
    return list->points + rank * list->width;
}

/* Keeps a copy of the point if its score is among the highest, unless the study already has the
 * point. */
void top_k_offer(struct top_k *list, const struct study *study, const double *point, double score);
