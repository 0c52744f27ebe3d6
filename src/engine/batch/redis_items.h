/* The items that a run has taken from Redis, and what becomes of each.
 *
 * An item is open until all its tasks have ended for good, and then gets its fate. The feed carries
 * a fate out once it is on the disk, and the item is then settled. Changes are counted in rounds,
 * each of which one sync of the store covers. */
#pragma once

#include "engine/state.h"

/* NULL if the ledger does not hold it. Any pointer to an item lasts until one is added or saved. */
struct redis_item *redis_items_find(const struct engine *engine, int64_t serial);

/* Takes the record's contents and zeroes it, unless the ledger already holds that item. */
struct redis_item *redis_items_add(struct engine *engine, struct item_record *row);

/* Makes ready the items that an earlier coordinator took and made no tasks of. */
void redis_items_take_over(struct engine *engine);

/* An entry has been taken. It becomes the intake's last item, or is refused with a notice. */
void redis_items_admit(struct engine *engine, int64_t serial, const struct buf *text,
                       int64_t now_ms);

/* A task with these items has entered (1) or left (-1) its state. */
void redis_items_count(struct engine *engine, const struct task_record *task, int sign);

/* Every failed task is about to be pending again. */
void redis_items_retry(struct engine *engine);

/* Gives a fate to each item whose tasks have all ended for good. */
void redis_items_decide(struct engine *engine);

/* True if one of the task's items has no fate yet. */
bool redis_items_is_open(const struct engine *engine, const struct task_record *task);

/* Returns the open items to the list, and cancels their tasks, which must be pending and in the
 * ledger. With `keep_begun`, an item that has a result at some point of the grid stays open, as do
 * those that share a task with it, since it would be run at that point again. Gives their count. */
int64_t redis_items_return(struct engine *engine, bool keep_begun);

/* True if the item's fate is on the disk, and still to be carried out. */
bool redis_items_is_due(const struct engine *engine, const struct redis_item *item);

void redis_items_set_applied(struct engine *engine, struct redis_item *item, bool settled);

/* How many items are not settled, and of those how many are to return to the list. */
int64_t redis_items_count_unapplied(const struct engine *engine);
int64_t redis_items_count_returning(const struct engine *engine);

/* Ends the round, and returns the number to put in `synced_round` once a sync has covered it. */
int64_t redis_items_end_round(struct engine *engine);

/* The items have been saved, so those that nothing can happen to are let go. */
void redis_items_mark_saved(struct engine *engine);
