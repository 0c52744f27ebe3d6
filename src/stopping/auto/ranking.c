#include "stopping/auto/ranking.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"

size_t ranking_count_before(const struct ranking *ranking, double score, int64_t task)
{
    size_t low = 0;
    size_t high = ranking->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct ranked *entry = &ranking->entries[middle];
        if (entry->score < score || (entry->score == score && entry->task < task))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ranking_move(struct ranking *ranking, double old, struct ranked entry)
{
    if (old == entry.score)
        return;
    if (!isnan(old)) {
        size_t at = ranking_count_before(ranking, old, entry.task);
        assert(at < ranking->len && ranking->entries[at].task == entry.task);
        ranking->len--;
        memmove(&ranking->entries[at], &ranking->entries[at + 1],
                (ranking->len - at) * sizeof(entry));
    }
    if (!isnan(entry.score)) {
        size_t at = ranking_count_before(ranking, entry.score, entry.task);
        PUSH(ranking->entries, ranking->len, entry);
        memmove(&ranking->entries[at + 1], &ranking->entries[at],
                (ranking->len - 1 - at) * sizeof(entry));
        ranking->entries[at] = entry;
    }
}

void ranking_free(struct ranking *ranking)
{
    free(ranking->entries);
    *ranking = (struct ranking){ 0 };
}
