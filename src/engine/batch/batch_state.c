#include "engine/batch/batch_state.h"

#include "engine/batch/leaderboard.h"
#include "search/trial_table.h"

void batch_state_free(struct batch_state *batch)
{
    trial_table_free(batch->trials);
    leaderboard_free(batch->leaderboard);
    for (size_t i = 0; i < batch->redis_items.len; i++)
        item_record_free(&batch->redis_items.items[i].row);
    free(batch->redis_items.items);
    strlist_free(&batch->item_buffer.ready);
    free(batch->item_buffer.waiting);
    *batch = (struct batch_state){ 0 };
}
