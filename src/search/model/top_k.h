/* The best few of the points that a model has considered, all different. */
#pragma once

#include "search/model/study.h"

#define SHORTLIST_MAX 8

struct shortlist {
    size_t width;   /* of a point */
    double *points; /* best first */
    double scores[SHORTLIST_MAX];
    size_t len;
};

struct shortlist shortlist_make(size_t width);
void shortlist_free(struct shortlist *list);

static inline double *shortlist_point(const struct shortlist *list, size_t place)
{
    return list->points + place * list->width;
}

/* Keeps a copy if the score is among the highest, unless the study has tried the point. */
void shortlist_offer(struct shortlist *list, const struct study *study, const double *point,
                     double score);
