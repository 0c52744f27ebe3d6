#include "stopping/sorted_scores.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"

static size_t count_below(const struct sorted_scores *sorted, double score)
{
    size_t low = 0;
    size_t high = sorted->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorted->scores[middle] < score)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool sorted_scores_has(const struct sorted_scores *sorted, double score)
{
    size_t at = count_below(sorted, score);
    return at < sorted->len && sorted->scores[at] == score;
}

void sorted_scores_add(struct sorted_scores *sorted, double score)
{
    size_t at = count_below(sorted, score);
    PUSH(sorted->scores, sorted->len, score);
    double *scores = sorted->scores;
    memmove(&scores[at + 1], &scores[at], (sorted->len - 1 - at) * sizeof(score));
    scores[at] = score;
}

void sorted_scores_remove(struct sorted_scores *sorted, double score)
{
    size_t at = count_below(sorted, score);
    double *scores = sorted->scores;
    assert(at < sorted->len && scores[at] == score);
    sorted->len--;
    memmove(&scores[at], &scores[at + 1], (sorted->len - at) * sizeof(score));
}

double sorted_scores_median_without(const struct sorted_scores *sorted, double score)
{
    size_t skipped = count_below(sorted, score);
    size_t others = sorted->len - 1;
    size_t low = (others - 1) / 2;
    size_t high = others / 2;
    return sorted->scores[low + (low >= skipped)] / 2 +
           sorted->scores[high + (high >= skipped)] / 2;
}

void sorted_scores_free(struct sorted_scores *sorted)
{
    free(sorted->scores);
    *sorted = (struct sorted_scores){ 0 };
}
