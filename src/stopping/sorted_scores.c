#include "stopping/sorted_scores.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"

static size_t count_below(const struct sorted_scores *standings, double score)
{
    size_t low = 0;
    size_t high = standings->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (standings->scores[middle] < score)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool sorted_scores_has(const struct sorted_scores *standings, double score)
{
    size_t at = count_below(standings, score);
    return at < standings->len && standings->scores[at] == score;
}

void sorted_scores_add(struct sorted_scores *standings, double score)
{
    size_t at = count_below(standings, score);
    PUSH(standings->scores, standings->len, score);
    double *scores = standings->scores;
    memmove(&scores[at + 1], &scores[at], (standings->len - 1 - at) * sizeof(score));
    scores[at] = score;
}

void sorted_scores_remove(struct sorted_scores *standings, double score)
{
    size_t at = count_below(standings, score);
    double *scores = standings->scores;
    assert(at < standings->len && scores[at] == score);
    standings->len--;
    memmove(&scores[at], &scores[at + 1], (standings->len - at) * sizeof(score));
}

double sorted_scores_median_without(const struct sorted_scores *standings, double score)
{
    size_t skipped = count_below(standings, score);
    size_t others = standings->len - 1;
    size_t low = (others - 1) / 2;
    size_t high = others / 2;
    return standings->scores[low + (low >= skipped)] / 2 +
           standings->scores[high + (high >= skipped)] / 2;
}

void sorted_scores_free(struct sorted_scores *standings)
{
    free(standings->scores);
    *standings = (struct sorted_scores){ 0 };
}
