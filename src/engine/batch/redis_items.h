/* The items that a run has taken from Redis, and what becomes of each.
 *
 * An item is open until all its tasks have ended for good, and then gets a disposition. The feed
 * applies a disposition in Redis only after it has reached the disk. To track that, changes are
 * numbered in rounds, each of which one sync of the store covers. */
#pragma once

#include "engine/state.h"

/* Returns NULL if the item is not in memory. A pointer to an item is valid until an item is added
 * or the engine is saved. */
struct redis_item *redis_items_find(const struct engine *engine, int64_t serial);

/* Moves the record's contents into the engine and zeroes it, unless the item is already there. */
struct redis_item *redis_items_add(struct engine *engine, struct item_record *row);

/* Fills the item buffer with the items that were taken but have no tasks yet. */
void redis_items_take_over(struct engine *engine);

/* Appends an entry that was taken from Redis to the item buffer. An entry that is not a valid item
 * is refused with a notice. */
void redis_items_admit(struct engine *engine, int64_t serial, const struct buf *text,
                       int64_t now_ms);

/* Updates the counts of a task's items when the task enters (1) or leaves (-1) its state. */
void redis_items_count(struct engine *engine, const struct task_record *task, int sign);

/* Reopens the items of failed tasks, when all those tasks become pending again. */
void redis_items_retry(struct engine *engine);

/* Gives a disposition to each item whose tasks have all ended for good. */
void redis_items_decide(struct engine *engine);

/* True if one of the task's items has no disposition yet. */
bool redis_items_is_open(const struct engine *engine, const struct task_record *task);

/* Marks the open items to go back to the list, and cancels their tasks, which must be pending and
 * in memory. With `keep_begun`, an item that has a result at some point of the grid stays with the
 * run, since it would otherwise run at that point twice, and so do the items that share a task with
 * it. Returns how many items stay. */
int64_t redis_items_return(struct engine *engine, bool keep_begun);

/* True if the item's disposition is on the disk, and has yet to be applied. */
bool redis_items_is_due(const struct engine *engine, const struct redis_item *item);

void redis_items_set_applied(struct engine *engine, struct redis_item *item, bool is_applied);

/* Returns how many items are open, or have a disposition that has yet to be applied. */
int64_t redis_items_count_unapplied(const struct engine *engine);

/* Returns how many items have yet to be put back on the list. */
int64_t redis_items_count_returning(const struct engine *engine);

/* Ends the round, and returns the number to put in `synced_round` once a sync has covered it. */
int64_t redis_items_end_round(struct engine *engine);

/* Call after a save. Frees the items that can no longer change. */
void redis_items_mark_saved(struct engine *engine);
