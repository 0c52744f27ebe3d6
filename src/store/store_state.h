/* The state of an open store. Only store.c and store_records.c include this. */
#pragma once

#include "store/store.h"
#include "store/tables.h"

/* The conditions of the partial indexes. SQLite uses one only if a query repeats its condition.
 * Only the few tasks that are pending, running or failed are indexed. */
#define OPEN_TASKS "state IN (0, 1, 5)"
#define SCALING_EVENTS "scaled_from + scaled_to > 0"
#define ACTIVE_ITEMS "settled = 0 OR (fate = 2 AND (open > 0 OR failed = 0))"

/* The statements that change the database without writing a whole record. */
enum store_change {
    CHANGE_BEGIN,
    CHANGE_COMMIT,
    CHANGE_BEGIN_NESTED,
    CHANGE_COMMIT_NESTED,
    CHANGE_DELETE_WORKER,
    CHANGE_TRIM_LOG,
    CHANGE_DELETE_JOURNAL,
    CHANGE_MOVE_TASKS,
    CHANGE_REOPEN_ITEMS,
    CHANGE_COUNT
};

struct store {
    sqlite3 *db;
    char *path;
    bool is_read_only;
    int64_t file_bytes; /* at the last store_check_file() */
    bool folder_synced; /* only store_sync() touches this */

    /* Each is prepared when it is first used. */
    sqlite3_stmt *puts[TABLE_COUNT];
    sqlite3_stmt *queries[QUERY_COUNT];
    sqlite3_stmt *changes[CHANGE_COUNT];

    bool failed;
    struct error failure;
};

/* Sets the error for SQLite's last failure, and returns -1. `doing` is a verb such as "read". */
int store_report_error(const struct store *store, const char *doing, struct error *err);

/* Returns the statement in `*slot`, and prepares it first if that is NULL. Returns NULL on failure.
 */
sqlite3_stmt *store_prepare(struct store *store, sqlite3_stmt **slot, const char *sql);
