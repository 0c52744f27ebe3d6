/* The task source for `grid`. The cursor goes through the entries of `try_first`, and then through
 * every point of the grid in order. It skips the points that those entries or an earlier revision
 * have run, and those that a user has added. */
#include <assert.h>

#include "search/task_source_ops.h"

struct grid {
    struct task_source source;
    /* the indexes that are seen or in `try_first`: ascending, without duplicates */
    int64_t *skipped;
    size_t skipped_len;
    bool skipped_is_current;
};

static void grid_destroy(struct task_source *source)
{
    free(((struct grid *)source)->skipped);
}

static void grid_tell(struct task_source *source, const struct trial *trial)
{
    if ((trial->inherited || trial->is_added) && trial->id >= 0 &&
        seen_configs_set(&source->seen, grid_index_key(&source->grid_index, trial->params),
                         trial->id, trial->state != TRIAL_CANCELLED))
        ((struct grid *)source)->skipped_is_current = false;
}

static int compare_indexes(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void list_skipped(struct grid *grid)
{
    const struct task_source *source = &grid->source;
    size_t len = 0;
    seen_configs_add_indexes(&source->seen, &grid->skipped, &len);
    for (size_t i = 0; i < source->try_first_count; i++)
        if (source->try_first_entries[i].key >= 0)
            PUSH(grid->skipped, len, source->try_first_entries[i].key);
    if (len > 0)
        qsort(grid->skipped, len, sizeof(*grid->skipped), compare_indexes);
    grid->skipped_len = 0;
    for (size_t i = 0; i < len; i++)
        if (i == 0 || grid->skipped[i] != grid->skipped[i - 1])
            grid->skipped[grid->skipped_len++] = grid->skipped[i];
    grid->skipped_is_current = true;
}

static size_t count_skipped_before(struct grid *grid, int64_t index)
{
    if (!grid->skipped_is_current)
        list_skipped(grid);
    size_t low = 0;
    size_t high = grid->skipped_len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (grid->skipped[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int64_t grid_remaining(struct task_source *source, int64_t cursor)
{
    struct grid *grid = (struct grid *)source;
    int64_t try_first_count = (int64_t)source->try_first_count;
    int64_t index = MAX(cursor - try_first_count, 0);
    size_t behind = count_skipped_before(grid, index);
    int64_t left = MAX(source->grid_index.size - index, 0) - (int64_t)(grid->skipped_len - behind);
    for (; cursor < try_first_count && left < TASK_SOURCE_ENDLESS; cursor++)
        left += !seen_configs_has(&source->seen, source->try_first_entries[cursor].key);
    return left;
}

static json_t *grid_next(struct task_source *source, int64_t *cursor)
{
    struct grid *grid = (struct grid *)source;
    int64_t try_first_count = (int64_t)source->try_first_count;
    while (*cursor < try_first_count) {
        const struct try_first *try_first = &source->try_first_entries[(*cursor)++];
        if (!seen_configs_has(&source->seen, try_first->key))
            return json_deep_copy(try_first->params);
    }
    int64_t index = *cursor - try_first_count;
    size_t skip = count_skipped_before(grid, index);
    for (; skip < grid->skipped_len && grid->skipped[skip] == index; skip++)
        index++;
    assert(index < source->grid_index.size);
    *cursor = try_first_count + index + 1;
    return grid_index_point(&source->grid_index, index);
}

const struct task_source_ops grid_source_ops = {
    .size = sizeof(struct grid),
    .destroy = grid_destroy,
    .tell = grid_tell,
    .remaining = grid_remaining,
    .next = grid_next,
};
