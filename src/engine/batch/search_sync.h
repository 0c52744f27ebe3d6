/* Keeps a sweep's search and its early stopping up to date with the sweep's tasks. */
#pragma once

#include "engine/state.h"

/* True if anything needs to know of the tasks that were made in that revision or later. */
bool search_sync_need_replay(const struct engine *engine, int64_t revision);

/* False if a replay needs only the fields of QUERY_RESULTS_AFTER, which are much faster to read. */
bool search_sync_need_whole_tasks(const struct engine *engine);

/* Returns the stopper if it judges this task, and otherwise NULL. Of a trial's repeats it judges
 * only the first, so that it compares runs with the same seed or fold. */
struct stopper *search_sync_stopper(const struct engine *engine, const struct task_record *row);

/* Call when every failed task has become pending. */
void search_sync_on_retry(const struct engine *engine);

/* Call whenever a task's state has changed. The task need not belong to the engine. */
void search_sync_update(const struct engine *engine, const struct task *task);

/* Tells a new search and a new stopper of a stored task. */
void search_sync_replay(const struct engine *engine, const struct task_record *row);

/* Call when the task's series has been rebuilt, so that its scores at the rungs are too. */
void search_sync_on_series_replaced(struct engine *engine, struct task *task);

/* Call when a running task has reported the metric in `row`. With `may_stop`, this may mark the
 * task for pruning or pausing. */
void search_sync_on_report(struct engine *engine, struct task *task, const struct journal_row *row,
                           bool may_stop);

/* Warns the user, once, if early stopping saw only a final value while a file had the curve. */
void search_sync_on_ending(struct engine *engine, const struct task *task);
