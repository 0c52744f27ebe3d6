#include "search/best_scores.h"

#include <math.h>

#include "base/alloc.h"
#include "metric/curve.h"

static bool ranks_before(const struct best_scores *best, size_t id, size_t other)
{
    return best->scores[id] == best->scores[other]
               ? id < other
               : value_is_better(best->scores[id], best->scores[other], best->maximize);
}

static void offer(struct best_scores *best, size_t id)
{
    if (isnan(best->scores[id]))
        return;
    size_t at = best->len;
    PUSH(best->ids, best->len, id);
    for (; at > 0 && ranks_before(best, id, best->ids[at - 1]); at--)
        best->ids[at] = best->ids[at - 1];
    best->ids[at] = id;
    best->len = MIN(best->len, best->limit);
}

void best_scores_set(struct best_scores *best, size_t id, double score)
{
    while (best->score_count <= id)
        PUSH(best->scores, best->score_count, NAN);
    if (best->scores[id] == score)
        return;
    best->scores[id] = score;
    for (size_t i = 0; i < best->len; i++)
        best->is_stale |= best->ids[i] == id;
    if (!best->is_stale)
        offer(best, id);
}

size_t best_scores_settle(struct best_scores *best)
{
    if (!best->is_stale)
        return best->len;
    best->len = 0;
    for (size_t id = 0; id < best->score_count; id++)
        offer(best, id);
    best->is_stale = false;
    return best->len;
}

void best_scores_free(struct best_scores *best)
{
    free(best->scores);
    free(best->ids);
    *best = (struct best_scores){ 0 };
}
