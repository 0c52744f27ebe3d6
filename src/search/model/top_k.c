#include "search/model/top_k.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

#define SAME_WITHIN 1e-7

struct top_k top_k_make(size_t width)
{
    return (struct top_k){ .width = width, .points = vector_new(TOP_K_MAX * width) };
}

void top_k_free(struct top_k *list)
{
    free(list->points);
}

static bool are_same(const double *a, const double *b, size_t width)
{
    for (size_t i = 0; i < width; i++)
        if (fabs(a[i] - b[i]) > SAME_WITHIN || !isnan(a[i]) != !isnan(b[i]))
            return false;
    return true;
}

static bool is_new(const struct top_k *list, const struct study *study, const double *point)
{
    for (size_t i = 0; i < list->len; i++)
        if (are_same(top_k_point(list, i), point, list->width))
            return false;
    for (size_t i = 0; i < study->len; i++)
        if (are_same(study->observations[i].point, point, list->width))
            return false;
    return true;
}

void top_k_offer(struct top_k *list, const struct study *study, const double *point, double score)
{
    bool is_full = list->len == TOP_K_MAX;
    if (isnan(score) || (is_full && score <= list->scores[list->len - 1]) ||
        !is_new(list, study, point))
        return;
    list->len += !is_full;
    size_t size = list->width * sizeof(*point);
    size_t rank = list->len - 1;
    for (; rank > 0 && score > list->scores[rank - 1]; rank--) {
        list->scores[rank] = list->scores[rank - 1];
        memcpy(top_k_point(list, rank), top_k_point(list, rank - 1), size);
    }
    list->scores[rank] = score;
    memcpy(top_k_point(list, rank), point, size);
}
