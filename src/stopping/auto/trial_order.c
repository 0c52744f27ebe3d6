#include "stopping/auto/trial_order.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/alloc.h"

size_t trial_order_count_before(const struct trial_order *order, double score, int64_t task)
{
    size_t low = 0;
    size_t high = order->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct ranked *entry = &order->entries[middle];
        if (entry->score < score || (entry->score == score && entry->task < task))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void trial_order_move(struct trial_order *order, double old, struct ranked entry)
{
    if (old == entry.score)
        return;
    if (!isnan(old)) {
        size_t at = trial_order_count_before(order, old, entry.task);
        assert(at < order->len && order->entries[at].task == entry.task);
        order->len--;
        memmove(&order->entries[at], &order->entries[at + 1], (order->len - at) * sizeof(entry));
    }
    if (!isnan(entry.score)) {
        size_t at = trial_order_count_before(order, entry.score, entry.task);
        PUSH(order->entries, order->len, entry);
        memmove(&order->entries[at + 1], &order->entries[at],
                (order->len - 1 - at) * sizeof(entry));
        order->entries[at] = entry;
    }
}

void trial_order_free(struct trial_order *order)
{
    free(order->entries);
    *order = (struct trial_order){ 0 };
}
