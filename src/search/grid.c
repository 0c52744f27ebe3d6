/* Every combination, in order. The cursor goes through the entries of `try_first`, and then through
 * the lattice. It passes over the points that those entries or an earlier revision have run. */
#include <assert.h>

#include "search/source_ops.h"

struct grid {
    struct source source;
    int64_t *skipped; /* the indexes of the taken and the favourites: ascending, and each once */
    size_t skipped_len;
    bool skipped_is_current;
};

static void grid_destroy(struct source *source)
{
    free(((struct grid *)source)->skipped);
}

static void grid_tell(struct source *source, const struct trial *trial)
{
    if (trial->inherited && trial->id >= 0 &&
        taken_set(&source->taken, lattice_key(&source->lattice, trial->params), trial->id,
                  trial->state != TRIAL_WITHDRAWN))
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
    const struct source *source = &grid->source;
    size_t len = 0;
    taken_add_indexes(&source->taken, &grid->skipped, &len);
    for (size_t i = 0; i < source->favourite_count; i++)
        if (source->favourites[i].key >= 0)
            PUSH(grid->skipped, len, source->favourites[i].key);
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

static int64_t grid_remaining(struct source *source, int64_t cursor)
{
    struct grid *grid = (struct grid *)source;
    int64_t favourites = (int64_t)source->favourite_count;
    int64_t index = MAX(cursor - favourites, 0);
    size_t behind = count_skipped_before(grid, index);
    int64_t left = MAX(source->lattice.size - index, 0) - (int64_t)(grid->skipped_len - behind);
    for (; cursor < favourites && left < SOURCE_ENDLESS; cursor++)
        left += !taken_has(&source->taken, source->favourites[cursor].key);
    return left;
}

static json_t *grid_next(struct source *source, int64_t *cursor)
{
    struct grid *grid = (struct grid *)source;
    int64_t favourites = (int64_t)source->favourite_count;
    while (*cursor < favourites) {
        const struct favourite *favourite = &source->favourites[(*cursor)++];
        if (!taken_has(&source->taken, favourite->key))
            return json_deep_copy(favourite->params);
    }
    int64_t index = *cursor - favourites;
    size_t skip = count_skipped_before(grid, index);
    for (; skip < grid->skipped_len && grid->skipped[skip] == index; skip++)
        index++;
    assert(index < source->lattice.size);
    *cursor = favourites + index + 1;
    return lattice_point(&source->lattice, index);
}

const struct source_ops grid_source_ops = {
    .size = sizeof(struct grid),
    .destroy = grid_destroy,
    .tell = grid_tell,
    .remaining = grid_remaining,
    .next = grid_next,
};
