/* Moves the ledger to and from the store. */
#pragma once

#include "engine/state.h"
#include "store/store.h"

/* Fills a zeroed ledger with the run, its workers and its running tasks, but not the rules. */
MUST_CHECK int persist_load(struct engine *engine, struct store *store, struct error *err);

/* Loads more of the pending tasks if few are at hand, and readies `prepare` if that is needed. */
MUST_CHECK int persist_refill(struct engine *engine, struct store *store, int64_t now_ms,
                              struct error *err);

/* Loads every pending task that has an open item from Redis. */
MUST_CHECK int persist_load_redis_tasks(struct engine *engine, struct store *store,
                                        struct error *err);

/* Commits what has changed, with `revision` unless that is NULL, and lets finished tasks go. After
 * a failure all but the logs stays in the ledger, for a later call. */
MUST_CHECK int persist_save(struct engine *engine, struct store *store,
                            const struct revision_record *revision, struct error *err);

/* For a run at rest whose rules have just changed: cancels, in the ledger, the pending and failed
 * tasks whose parameters the new file does not allow. */
MUST_CHECK int persist_cancel_outdated(struct engine *engine, struct store *store,
                                       struct error *err);

/* Tells a new source and stopper of the trials so far. */
MUST_CHECK int persist_replay_trials(struct engine *engine, struct store *store, struct error *err);

/* Makes every failed task pending again, with its retries restored. */
MUST_CHECK int persist_retry_failed(struct engine *engine, struct store *store, struct error *err);

/* Puts the stored pieces of its journal before the rest, in a row that a query has given. */
MUST_CHECK int persist_load_journal(struct store *store, struct task_record *row,
                                    struct error *err);
