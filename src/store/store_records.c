/* The transactions, writes and queries of store.h. */
#include <string.h>

#include "store/store_state.h"

static const struct {
    const struct sql_table *table;
    const char *clauses;
} queries[QUERY_COUNT] = {
    [QUERY_RUN] = { &run_table, "" },
    [QUERY_WORKERS] = { &worker_table, "ORDER BY id" },
    [QUERY_REVISION] = { &revision_table, "WHERE id = ?" },
    [QUERY_TASK] = { &task_table, "WHERE id = ?" },
    [QUERY_TASKS_AFTER] = { &task_table, "WHERE id > ? ORDER BY id" },
    [QUERY_RESULTS_AFTER] = { &task_result_table, "WHERE id > ? ORDER BY id" },
    [QUERY_PENDING_AFTER] = { &task_table,
                              "WHERE " OPEN_TASKS " AND state = 0 AND id > ? ORDER BY id" },
    [QUERY_PENDING_ADDED] = { &task_table,
                              "WHERE " OPEN_TASKS " AND state = 0 AND is_added ORDER BY id" },
    [QUERY_RUNNING] = { &task_table, "WHERE " OPEN_TASKS " AND state = 1" },
    [QUERY_FAILED] = { &task_table, "WHERE " OPEN_TASKS " AND state = 5 ORDER BY id" },
    [QUERY_PAUSED_AFTER] = { &task_table, "WHERE state = 7 AND id > ? ORDER BY id" },
    [QUERY_ITEM] = { &item_table, "WHERE serial = ?" },
    [QUERY_ITEMS_AFTER] = { &item_table, "WHERE serial > ? ORDER BY serial" },
    [QUERY_ACTIVE_ITEMS] = { &item_table, "INDEXED BY item_in_play WHERE " ACTIVE_ITEMS },
    [QUERY_EVENTS_AFTER] = { &event_table, "WHERE id > ? ORDER BY id" },
    [QUERY_LAST_EVENT] = { &event_table, "ORDER BY id DESC" },
    [QUERY_FIRST_EVENT_OF] = { &event_table, "WHERE task = ? ORDER BY id" },
    [QUERY_SCALING_EVENTS_AFTER] = { &event_table, "INDEXED BY decision WHERE " SCALING_EVENTS
                                                   " AND id > ? ORDER BY id" },
    [QUERY_LAST_SCALING_EVENTS] = { &event_table, "INDEXED BY decision WHERE " SCALING_EVENTS
                                                  " ORDER BY id DESC" },
    [QUERY_LOG_FROM] = { &log_table, "WHERE task = ?1 AND (attempt, position) >= (?2, ?3) "
                                     "ORDER BY attempt, position" },
    [QUERY_JOURNAL] = { &journal_table, "WHERE task = ? ORDER BY position" },
};

static const char *const changes[CHANGE_COUNT] = {
    [CHANGE_BEGIN] = "BEGIN",
    [CHANGE_COMMIT] = "COMMIT",
    [CHANGE_BEGIN_NESTED] = "SAVEPOINT nested",
    [CHANGE_COMMIT_NESTED] = "RELEASE nested",
    [CHANGE_DELETE_WORKER] = "DELETE FROM worker WHERE id = ?",
    [CHANGE_TRIM_LOG] =
        "DELETE FROM log WHERE task = ? AND attempt = ? AND position >= ? AND position < ?",
    [CHANGE_DELETE_JOURNAL] = "DELETE FROM journal WHERE task = ?",
    [CHANGE_MOVE_TASKS] =
        ("UPDATE task SET state = ?2, failures = 0, interruptions = 0, not_before_ms = 0 "
         "WHERE state = ?1 AND id > 0"),
    [CHANGE_REOPEN_ITEMS] = ("UPDATE item SET open = open + failed - ifnull(cancelled, 0), "
                             "failed = ifnull(cancelled, 0) WHERE failed > 0"),
};

static void execute_write(struct store *store, sqlite3_stmt *statement)
{
    if (!store->failed && (!statement || sqlite3_step(statement) != SQLITE_DONE)) {
        store->failed = true;
        store_report_error(store, "write", &store->failure);
    }
    sqlite3_reset(statement);
}

static void bind_ints(sqlite3_stmt *statement, const int64_t *values)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_int64(statement, i + 1, values[i]);
}

static void change(struct store *store, enum store_change which, const int64_t values[4])
{
    sqlite3_stmt *statement = store_prepare(store, &store->changes[which], changes[which]);
    bind_ints(statement, values);
    execute_write(store, statement);
}

static void put(struct store *store, enum table_index which, const void *record)
{
    if (!store->puts[which]) {
        AUTO(buf_free) struct buf sql = { 0 };
        sql_table_add_put(all_tables[which], &sql);
        store_prepare(store, &store->puts[which], buf_str(&sql));
    }
    if (store->puts[which])
        sql_table_bind(all_tables[which], store->puts[which], record);
    execute_write(store, store->puts[which]);
}

void store_begin(struct store *store)
{
    store->failed = false;
    change(store, store->is_read_only ? CHANGE_BEGIN_NESTED : CHANGE_BEGIN, (int64_t[4]){ 0 });
}

int store_commit(struct store *store, struct error *err)
{
    change(store, store->is_read_only ? CHANGE_COMMIT_NESTED : CHANGE_COMMIT, (int64_t[4]){ 0 });
    if (!store->failed)
        return 0;
    sqlite3_exec(store->db, store->is_read_only ? "ROLLBACK TO nested; RELEASE nested" : "ROLLBACK",
                 NULL, NULL, NULL);
    *err = store->failure;
    return -1;
}

void store_put_run(struct store *store, const struct run_record *record)
{
    put(store, TABLE_RUNS, record);
}

void store_put_task(struct store *store, const struct task_record *record)
{
    put(store, TABLE_TASKS, record);
}

void store_put_item(struct store *store, const struct item_record *record)
{
    put(store, TABLE_ITEMS, record);
}

void store_put_worker(struct store *store, const struct worker_record *record)
{
    put(store, TABLE_WORKERS, record);
}

void store_put_event(struct store *store, const struct event_record *record)
{
    put(store, TABLE_EVENTS, record);
}

void store_put_log(struct store *store, const struct log_record *record)
{
    put(store, TABLE_LOGS, record);
}

void store_put_journal(struct store *store, const struct journal_record *record)
{
    put(store, TABLE_JOURNALS, record);
}

void store_delete_journal(struct store *store, int64_t task)
{
    change(store, CHANGE_DELETE_JOURNAL, (int64_t[4]){ task });
}

void store_put_revision(struct store *store, const struct revision_record *record)
{
    put(store, TABLE_REVISIONS, record);
}

void store_delete_worker(struct store *store, int64_t id)
{
    change(store, CHANGE_DELETE_WORKER, (int64_t[4]){ id });
}

void store_trim_log(struct store *store, struct attempt_id id, int64_t from, int64_t to)
{
    change(store, CHANGE_TRIM_LOG, (int64_t[4]){ id.task, id.number, from, to });
}

void store_move_tasks(struct store *store, enum task_state from, enum task_state to)
{
    change(store, CHANGE_MOVE_TASKS, (int64_t[4]){ from, to });
}

void store_reopen_items(struct store *store)
{
    change(store, CHANGE_REOPEN_ITEMS, (int64_t[4]){ 0 });
}

int store_query(struct store *store, enum query query, struct query_args args,
                store_visit_fn *visit, void *context, struct error *err)
{
    const struct sql_table *table = queries[query].table;
    if (!store->queries[query]) {
        AUTO(buf_free) struct buf sql = { 0 };
        sql_table_add_select(table, &sql);
        buf_adds(&sql, queries[query].clauses);
        store_prepare(store, &store->queries[query], sql.data);
    }
    sqlite3_stmt *statement = store->queries[query];
    if (!statement)
        return store_report_error(store, "read", err);
    bind_ints(statement, args.values);

    AUTO_FREE void *record = xcalloc(1, table->record_size);
    int result = 0;
    for (bool more = true; more;) {
        int step = sqlite3_step(statement);
        if (step != SQLITE_ROW && step != SQLITE_DONE)
            result = store_report_error(store, "read", err);
        else if (step == SQLITE_ROW && !sql_table_read(table, statement, record))
            result = error_set(err, ERR_SYSTEM, "%s is damaged", store->path);
        more = result == 0 && step == SQLITE_ROW && visit(context, record);
        sql_table_free_record(table, record);
    }
    sqlite3_reset(statement);
    return result;
}

struct first {
    void *record;
    size_t size;
    bool found;
};

static bool keep_first(void *context, void *record)
{
    struct first *first = context;
    memcpy(first->record, record, first->size);
    memset(record, 0, first->size);
    first->found = true;
    return false;
}

int store_get(struct store *store, enum query query, int64_t id, void *record, struct error *err)
{
    const struct sql_table *table = queries[query].table;
    struct first first = { record, table->record_size, false };
    if (store_query(store, query, (struct query_args){ { id } }, keep_first, &first, err) < 0)
        return -1;
    return first.found ? 0 : error_set(err, ERR_NOT_FOUND, "there is no such %s", table->name);
}
