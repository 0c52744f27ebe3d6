/* Tasks that a user adds to a sweep or a queue by hand.
 *
 * They are made at once and start before every other task, except in a chain, where they follow the
 * queue's own items. Neither `run_cap`, `budget` nor the target holds them back, they do not count
 * towards `run_cap`, and early stopping leaves them alone. The ids of the tasks that one call makes
 * are consecutive, and end with the run's `last_task`. */
#pragma once

#include "engine/state.h"

/* Added items are numbered after any that a queue can have of its own. */
#define ADDED_ITEMS_FROM (INT64_C(1) << 48)

/* Makes the tasks of a trial: one for each of its `repeats`, or under `confirm` only the first. */
void added_tasks_add_trial(struct engine *engine, const json_t *configuration,
                           const json_t *spellings);

/* Makes tasks of the items, in batches and at every point of the queue's grid. */
void added_tasks_add_items(struct engine *engine, const struct strlist *items);

/* Marks a task as added. It is pending or running, and has no such mark yet. */
void added_tasks_mark(struct engine *engine, struct task *task);

/* Updates the run's count when a task enters (1) or leaves (-1) its state. */
void added_tasks_count(struct engine *engine, const struct task_record *task, int sign);

/* Returns how many tasks count towards `run_cap`, in a run without `repeats`. */
static inline int64_t added_tasks_count_others(const struct run_record *run)
{
    int64_t cancelled = run->counts[TASK_CANCELLED] - run->batch.cancelled_by_hand;
    return run->last_task - cancelled - run->batch.added_tasks;
}
