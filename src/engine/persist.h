/* Loads the engine's state from the store, and saves it there. */
#pragma once

#include "engine/state.h"
#include "store/store.h"

/* Fills a zeroed engine with the run, its workers, its running tasks and its active items from
 * Redis. The caller sets the rules. */
MUST_CHECK int persist_load(struct engine *engine, struct store *store, struct error *err);

/* Loads more pending tasks if too few are in memory, or PREPARE_TASK while that has yet to succeed.
 * It begins `finish` when that is due. It also loads the paused tasks that are to be resumed or
 * given up now, and does that. */
MUST_CHECK int persist_refill(struct engine *engine, struct store *store, int64_t now_ms,
                              struct error *err);

/* Does nothing if the task is in memory. ERR_NOT_FOUND if it is not in the store either. */
MUST_CHECK int persist_load_task(struct engine *engine, struct store *store, int64_t id,
                                 struct error *err);

/* True if the present file does not allow the task's parameters. */
bool persist_is_outdated(const struct engine *engine, const struct task_record *row);

/* Loads every pending task that has an open item from Redis. */
MUST_CHECK int persist_load_redis_tasks(struct engine *engine, struct store *store,
                                        struct error *err);

/* Commits what has changed, with `revision` unless that is NULL, and frees the finished and the
 * paused tasks. After a failure the unsaved logs are lost, but all other changes stay for a later
 * call. */
MUST_CHECK int persist_save(struct engine *engine, struct store *store,
                            const struct revision_record *revision, struct error *err);

/* For a saved run whose rules have just changed: cancels the pending and failed tasks whose
 * parameters the new file does not allow, and gives up such paused ones. The other paused tasks are
 * resumed if the new rule pauses none. The caller saves that. */
MUST_CHECK int persist_cancel_outdated(struct engine *engine, struct store *store,
                                       struct error *err);

/* Tells a new search and a new stopper of the trials so far. */
MUST_CHECK int persist_replay_trials(struct engine *engine, struct store *store, struct error *err);

/* Makes every failed task pending again with all its retries, and commits that. */
MUST_CHECK int persist_retry_failed(struct engine *engine, struct store *store, struct error *err);

/* Completes the journal of a record that a query has returned, by putting the stored pieces before
 * the bytes that the record itself holds. */
MUST_CHECK int persist_load_journal(struct store *store, struct task_record *row,
                                    struct error *err);
