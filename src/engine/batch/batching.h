/* Makes a queue's items into tasks: a batch at a time, and of each batch one task for every point
 * of the grid. A file with no parameters has one point. */
#pragma once

#include "engine/state.h"

/* True if more items may come than are known of. */
bool batching_is_open(const struct engine *engine);

/* How many tasks each batch makes. */
int64_t batching_count_grid_points(const struct engine *engine);

/* How many more tasks the known items make. */
int64_t batching_count_uncreated(const struct engine *engine);

/* How many items the feed should add to `ready`, for so many new tasks to be made. */
int64_t batching_count_items_needed(const struct engine *engine, int64_t tasks);

/* Makes the next task, or returns NULL if its items are not all ready. */
struct task *batching_create_task(struct engine *engine);

/* Makes a task of each half of a batch that has failed, ahead of all others, so that a bad item
 * soon stands alone. Adds their numbers to `reason`. */
void batching_split(struct engine *engine, const struct task *task, struct buf *reason);
