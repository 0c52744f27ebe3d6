/* A run's SQLite database, which one process at a time has open.
 *
 * A commit survives the death of this process at once, and a loss of power after the next
 * store_sync(). Writes go between store_begin() and store_commit(). They return nothing: the first
 * failure is kept, and the commit reports it and undoes them all. */
#pragma once

#include "base/error.h"
#include "model/records.h"

#define STORE_FORMAT 2

struct store;

/* With `create`, the file is made if it is missing and the store is writable. Otherwise a missing
 * file is ERR_NOT_FOUND and the store is read-only: it looks as if it had the current format and it
 * takes commits, but none of that reaches the file before store_make_writable().
 *
 * ERR_CONFLICT, with the file untouched, if a newer drover wrote it. */
MUST_CHECK int store_open(const char *path, bool create, struct store **out, struct error *err);

/* Writes any migration and the commits so far to the file, and lets later commits reach it. After a
 * failure the store must be closed. */
MUST_CHECK int store_make_writable(struct store *store, struct error *err);

void store_close(struct store *store);
DEFINE_AUTO(struct store, store_close)

/* Fails with ERR_DAMAGED if the file has been deleted or truncated while it was open. */
MUST_CHECK int store_check_file(struct store *store, struct error *err);

/* Waits until every commit so far is on the disk. This alone may be called from another thread. */
MUST_CHECK int store_sync(struct store *store, struct error *err);

void store_begin(struct store *store);
MUST_CHECK int store_commit(struct store *store, struct error *err);

void store_put_run(struct store *store, const struct run_record *record);
void store_put_task(struct store *store, const struct task_record *record);
void store_put_item(struct store *store, const struct item_record *record);
void store_put_worker(struct store *store, const struct worker_record *record);
void store_put_event(struct store *store, const struct event_record *record);
void store_put_log(struct store *store, const struct log_record *record);
void store_put_journal(struct store *store, const struct journal_record *record);
void store_put_revision(struct store *store, const struct revision_record *record);
void store_delete_worker(struct store *store, int64_t id);
void store_delete_journal(struct store *store, int64_t task);

/* Deletes the pieces of an attempt's log that start at `from` or later, and before `to`. */
void store_trim_log(struct store *store, struct attempt_id id, int64_t from, int64_t to);

/* Moves every task in the state `from`, except `prepare`, to the state `to`, and resets its
 * failures and interruptions. */
void store_move_tasks(struct store *store, enum task_state from, enum task_state to);

/* Counts every item as open again wherever it has failed, but not where it was cancelled. */
void store_reopen_items(struct store *store);

/* Each query gives one type of record, and takes the arguments named here. */
enum query {
    QUERY_RUN,
    QUERY_WORKERS,
    QUERY_REVISION,      /* id */
    QUERY_TASK,          /* id */
    QUERY_TASKS_AFTER,   /* id */
    QUERY_RESULTS_AFTER, /* id; tasks with only the fields that a search needs */
    QUERY_PENDING_AFTER, /* id */
    QUERY_PENDING_ADDED,
    QUERY_RUNNING,
    QUERY_FAILED,
    QUERY_PAUSED_AFTER, /* id */
    QUERY_ITEM,         /* serial */
    QUERY_ITEMS_AFTER,  /* serial */
    QUERY_ACTIVE_ITEMS, /* those that are not applied, or are dead and being retried */
    QUERY_EVENTS_AFTER, /* id */
    QUERY_LAST_EVENT,
    QUERY_FIRST_EVENT_OF,       /* task; it has no index, so this is for rare calls */
    QUERY_SCALING_EVENTS_AFTER, /* id: the events in which `autoscale` decided */
    QUERY_LAST_SCALING_EVENTS,  /* newest first */
    QUERY_LOG_FROM, /* task, attempt, position: from the piece that starts there or next */
    QUERY_JOURNAL,  /* task */
};
#define QUERY_COUNT (QUERY_JOURNAL + 1)

struct query_args {
    int64_t values[3];
};

/* Is called with each record in turn, and returns whether to go on. The record is freed afterwards,
 * so to keep it, copy it and zero the original. It may run other queries, but not the same one. */
typedef bool store_visit_fn(void *context, void *record);

MUST_CHECK int store_query(struct store *store, enum query query, struct query_args args,
                           store_visit_fn *visit, void *context, struct error *err);

/* Fills a zeroed record with the first that the query gives. ERR_NOT_FOUND if there is none. */
MUST_CHECK int store_get(struct store *store, enum query query, int64_t id, void *record,
                         struct error *err);
