/* Turns a queue's items into tasks. Items are taken a batch at a time, and each batch becomes one
 * task for every point of the grid. A file with no parameters has one point. */
#pragma once

#include "engine/state.h"

/* True if the run is a queue, and more items may come than are known so far. */
bool item_batching_is_open(const struct engine *engine);

/* Returns how many tasks each batch becomes. */
int64_t item_batching_count_grid_points(const struct engine *engine);

/* Returns how many more tasks the known items will become. */
int64_t item_batching_count_uncreated(const struct engine *engine);

/* Returns how many items the feed must add to the item buffer for `tasks` new tasks. */
int64_t item_batching_count_items_needed(const struct engine *engine, int64_t tasks);

/* Returns how many of the first `limit` items fit one batch, which is at least one. */
int64_t item_batching_count_fitting(const struct strlist *items, int64_t limit);

/* Creates a task for an array of items. Takes the references to `params` and `items`. */
struct task *item_batching_create(struct engine *engine, json_t *params, json_t *items,
                                  int64_t first_item);

/* Creates the next task, or returns NULL if its items are not all in the buffer. */
struct task *item_batching_create_task(struct engine *engine);

/* Creates a task for each half of a failed batch, and puts them ahead of all other tasks so that a
 * bad item is isolated quickly. Adds their ids to `reason`. */
void item_batching_split(struct engine *engine, const struct task *task, struct buf *reason);
