#include "store/store.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fs.h"
#include "base/text.h"
#include "store/corruption.h"
#include "store/migration.h"
#include "store/sqlite_header.h"
#include "store/tables.h"

/* SQLite's limit of 512 bytes, less the suffix of its journal file. */
#define MAX_PATH_BYTES 504

/* Only the few tasks that are pending, running or failed are indexed. */
#define OPEN_TASKS "state IN (0, 1, 5)"
#define SCALING_EVENTS "scaled_to > 0"
#define ACTIVE_ITEMS "settled = 0 OR (fate = 2 AND (open > 0 OR failed = 0))"

enum table_index {
    RUNS,
    TASKS,
    ITEMS,
    WORKERS,
    EVENTS,
    LOGS,
    JOURNALS,
    REVISIONS,
    TABLE_COUNT
};
static const struct sql_table *const tables[TABLE_COUNT] = {
    &run_table,   &task_table, &item_table,    &worker_table,
    &event_table, &log_table,  &journal_table, &revision_table,
};

static const struct {
    const struct sql_table *table;
    const char *clauses;
} queries[] = {
    [QUERY_RUN] = { &run_table, "" },
    [QUERY_WORKERS] = { &worker_table, "ORDER BY id" },
    [QUERY_REVISION] = { &revision_table, "WHERE id = ?" },
    [QUERY_TASK] = { &task_table, "WHERE id = ?" },
    [QUERY_TASKS_AFTER] = { &task_table, "WHERE id > ? ORDER BY id" },
    [QUERY_PENDING_AFTER] = { &task_table,
                              "WHERE " OPEN_TASKS " AND state = 0 AND id > ? ORDER BY id" },
    [QUERY_RUNNING] = { &task_table, "WHERE " OPEN_TASKS " AND state = 1" },
    [QUERY_FAILED] = { &task_table, "WHERE " OPEN_TASKS " AND state = 5 ORDER BY id" },
    [QUERY_ITEM] = { &item_table, "WHERE serial = ?" },
    [QUERY_ITEMS_AFTER] = { &item_table, "WHERE serial > ? ORDER BY serial" },
    [QUERY_ACTIVE_ITEMS] = { &item_table, "INDEXED BY item_in_play WHERE " ACTIVE_ITEMS },
    [QUERY_EVENTS_AFTER] = { &event_table, "WHERE id > ? ORDER BY id" },
    [QUERY_LAST_EVENT] = { &event_table, "ORDER BY id DESC" },
    [QUERY_SCALING_EVENTS_AFTER] = { &event_table, "INDEXED BY decision WHERE " SCALING_EVENTS
                                                   " AND id > ? ORDER BY id" },
    [QUERY_LAST_SCALING_EVENTS] = { &event_table, "INDEXED BY decision WHERE " SCALING_EVENTS
                                                  " ORDER BY id DESC" },
    [QUERY_LOG_FROM] = { &log_table, "WHERE task = ?1 AND (attempt, position) >= (?2, ?3) "
                                     "ORDER BY attempt, position" },
    [QUERY_JOURNAL] = { &journal_table, "WHERE task = ? ORDER BY position" },
};

enum change {
    BEGIN,
    COMMIT,
    BEGIN_NESTED,
    COMMIT_NESTED,
    DELETE_WORKER,
    TRIM_LOG,
    DELETE_JOURNAL,
    MOVE_TASKS,
    REOPEN_ITEMS,
    CHANGE_COUNT
};
static const char *const changes[CHANGE_COUNT] = {
    [BEGIN] = "BEGIN",
    [COMMIT] = "COMMIT",
    [BEGIN_NESTED] = "SAVEPOINT nested",
    [COMMIT_NESTED] = "RELEASE nested",
    [DELETE_WORKER] = "DELETE FROM worker WHERE id = ?",
    [TRIM_LOG] =
        "DELETE FROM log WHERE task = ? AND attempt = ? AND position >= ? AND position < ?",
    [DELETE_JOURNAL] = "DELETE FROM journal WHERE task = ?",
    [MOVE_TASKS] =
        ("UPDATE task SET state = ?2, failures = 0, interruptions = 0, not_before_ms = 0 "
         "WHERE state = ?1 AND id > 0"),
    [REOPEN_ITEMS] = "UPDATE item SET open = open + failed, failed = 0 WHERE failed > 0",
};

struct store {
    sqlite3 *db;
    char *path;
    bool is_read_only;
    int64_t file_bytes; /* at the last store_check_file() */
    bool folder_synced; /* only store_sync() touches this */

    /* Each is prepared when it is first used. */
    sqlite3_stmt *puts[TABLE_COUNT];
    sqlite3_stmt *queries[ARRAY_LEN(queries)];
    sqlite3_stmt *changes[CHANGE_COUNT];

    bool failed;
    struct error failure;
};

static int report_sqlite_error(const struct store *store, const char *doing, struct error *err)
{
    int cause =
        sqlite3_errcode(store->db) == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(store->db);
    if (cause == ENOSPC || cause == EDQUOT)
        return error_errno(err, cause, "%s %s", doing, store->path);
    if (sqlite3_errcode(store->db) == SQLITE_CORRUPT || sqlite3_errcode(store->db) == SQLITE_NOTADB)
        return corruption_report(store->path, "is damaged", err);
    return error_set(err, ERR_SYSTEM, "%s %s: %s", doing, store->path, sqlite3_errmsg(store->db));
}

static sqlite3_stmt *prepare(struct store *store, sqlite3_stmt **slot, const char *sql)
{
    if (!*slot)
        sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, slot, NULL);
    return *slot;
}

static int refuse_newer(const char *path, int64_t format, struct error *err)
{
    if (format <= STORE_FORMAT)
        return 0;
    return error_set(err, ERR_CONFLICT,
                     "%s has format version %ld, from a newer drover; this one reads up to version "
                     "%d, so upgrade it. Nothing was changed",
                     path, (long)format, STORE_FORMAT);
}

static int read_format(struct store *store, int64_t *format, struct error *err)
{
    sqlite3_stmt *statement = NULL;
    int result = 0;
    if (prepare(store, &statement, "PRAGMA user_version") && sqlite3_step(statement) == SQLITE_ROW)
        *format = sqlite3_column_int64(statement, 0);
    else
        result = report_sqlite_error(store, "read", err);
    sqlite3_finalize(statement);
    return result;
}

static int execute(struct store *store, const char *sql, struct error *err)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : report_sqlite_error(store, "open", err);
}

static int create_schema(struct store *store, struct error *err)
{
    AUTO(buf_free) struct buf sql = { 0 };
    buf_adds(&sql, "PRAGMA journal_mode = WAL; BEGIN;");
    for (size_t i = 0; i < TABLE_COUNT; i++)
        sql_table_add_create(tables[i], &sql);
    buf_addf(&sql,
             "CREATE INDEX open_task ON task (state) WHERE " OPEN_TASKS ";"
             "CREATE INDEX item_in_play ON item (serial) WHERE " ACTIVE_ITEMS ";"
             "CREATE INDEX decision ON event (id) WHERE " SCALING_EVENTS ";"
             "PRAGMA user_version = %d; COMMIT;",
             STORE_FORMAT);
    return execute(store, buf_str(&sql), err);
}

static int migrate(struct store *store, int64_t format, struct error *err)
{
    AUTO(buf_free) struct buf sql = { 0 };
    for (size_t i = 0; i < TABLE_COUNT; i++)
        migration_add_sql(store->db, tables[i], &sql);
    if (sql.len == 0 && format == STORE_FORMAT)
        return 0;
    buf_addf(&sql, "PRAGMA user_version = %d", STORE_FORMAT);
    return execute(store, buf_str(&sql), err);
}

/* Everything happens within one transaction, whose pages SQLite is told to keep in memory. Closing
 * the store rolls it back. */
static int begin_read_only(struct store *store, int64_t format, struct error *err)
{
    store->is_read_only = true;
    if (execute(store, "PRAGMA cache_spill = OFF; BEGIN", err) < 0)
        return -1;
    return migrate(store, format, err);
}

int store_make_writable(struct store *store, struct error *err)
{
    if (!store->is_read_only)
        return 0;
    if (execute(store, "COMMIT; PRAGMA cache_spill = ON", err) < 0)
        return -1;
    store->is_read_only = false;
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return 0;
}

static bool has_log(const char *path)
{
    AUTO_FREE char *log = xasprintf("%s-wal", path);
    struct stat info;
    return stat(log, &info) == 0 && info.st_size > 0;
}

/* A file that is shorter than its header says is still whole if its write-ahead log has the missing
 * pages. */
static int check_pages(struct store *store, struct error *err)
{
    sqlite3_stmt *statement = NULL;
    int result = 0;
    if (!prepare(store, &statement, "PRAGMA quick_check(1)") ||
        sqlite3_step(statement) != SQLITE_ROW)
        result = report_sqlite_error(store, "read", err);
    else if (!text_equal((const char *)sqlite3_column_text(statement, 0), "ok"))
        result = corruption_report(store->path, "is cut short", err);
    sqlite3_finalize(statement);
    return result;
}

int store_open(const char *path, bool create, struct store **out, struct error *err)
{
    if (strlen(path) > MAX_PATH_BYTES)
        return error_set(err, ERR_INVALID,
                         "the path to the run's state is over %d bytes; use a shorter DROVER_HOME",
                         MAX_PATH_BYTES);
    struct sqlite_header header = { 0 };
    if ((sqlite_header_read(path, &header, err) < 0 && !(create && err->kind == ERR_NOT_FOUND)) ||
        refuse_newer(path, header.format, err) < 0)
        return -1;
    AUTO(store_close) struct store *store = xcalloc(1, sizeof(*store));
    store->path = xstrdup(path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(path, &store->db, flags, NULL) != SQLITE_OK)
        return report_sqlite_error(store, "open", err);

    /* A newer format may show only in the write-ahead log, which must then stay as it is. Exclusive
     * locking needs no shared memory, so it works on a network disk and on a full one. */
    int64_t format = 0;
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (execute(store,
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL; PRAGMA temp_store = "
                "MEMORY",
                err) < 0 ||
        read_format(store, &format, err) < 0 || refuse_newer(path, format, err) < 0 ||
        (header.file_bytes < header.stated_bytes && check_pages(store, err) < 0))
        return -1;

    /* A log that a crash has left is not moved into the file just because the run is read. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, format != 0 && has_log(path),
                      NULL);
    if (format == 0 && !create)
        return error_set(err, ERR_NOT_FOUND, "%s holds no run", path);
    if ((format == 0 ? create_schema(store, err) : begin_read_only(store, format, err)) < 0 ||
        (create && store_make_writable(store, err) < 0))
        return -1;
    *out = STEAL(store);
    return 0;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (sqlite3_stmt *statement; store->db && (statement = sqlite3_next_stmt(store->db, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(store->db);
    free(store->path);
    free(store);
}

/* Nothing here ever shrinks the file. */
int store_check_file(struct store *store, struct error *err)
{
    struct stat info;
    if (stat(store->path, &info) < 0)
        return errno == ENOENT ? corruption_report(store->path, "is missing", err) : 0;
    if (info.st_size == 0 || info.st_size < store->file_bytes)
        return corruption_report(store->path, info.st_size ? "is cut short" : "is empty", err);
    store->file_bytes = info.st_size;
    return 0;
}

/* SQLite itself syncs the main file whenever it moves the log into it, and their folder when it
 * makes the log. That leaves the folder's own entry in its parent. */
int store_sync(struct store *store, struct error *err)
{
    AUTO_FREE char *log = xasprintf("%s-wal", store->path);
    if (fs_sync(log, err) < 0)
        return -1;
    if (store->folder_synced)
        return 0;
    AUTO_FREE char *parent = xasprintf("%s/..", dirname(log));
    store->folder_synced = fs_sync(parent, err) == 0;
    return store->folder_synced ? 0 : -1;
}

static void execute_write(struct store *store, sqlite3_stmt *statement)
{
    if (!store->failed && (!statement || sqlite3_step(statement) != SQLITE_DONE)) {
        store->failed = true;
        report_sqlite_error(store, "write", &store->failure);
    }
    sqlite3_reset(statement);
}

static void bind_ints(sqlite3_stmt *statement, const int64_t *values)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_int64(statement, i + 1, values[i]);
}

static void change(struct store *store, enum change which, const int64_t values[4])
{
    sqlite3_stmt *statement = prepare(store, &store->changes[which], changes[which]);
    bind_ints(statement, values);
    execute_write(store, statement);
}

static void put(struct store *store, enum table_index which, const void *record)
{
    if (!store->puts[which]) {
        AUTO(buf_free) struct buf sql = { 0 };
        sql_table_add_put(tables[which], &sql);
        prepare(store, &store->puts[which], buf_str(&sql));
    }
    if (store->puts[which])
        sql_table_bind(tables[which], store->puts[which], record);
    execute_write(store, store->puts[which]);
}

void store_begin(struct store *store)
{
    store->failed = false;
    change(store, store->is_read_only ? BEGIN_NESTED : BEGIN, (int64_t[4]){ 0 });
}

int store_commit(struct store *store, struct error *err)
{
    change(store, store->is_read_only ? COMMIT_NESTED : COMMIT, (int64_t[4]){ 0 });
    if (!store->failed)
        return 0;
    sqlite3_exec(store->db, store->is_read_only ? "ROLLBACK TO nested; RELEASE nested" : "ROLLBACK",
                 NULL, NULL, NULL);
    *err = store->failure;
    return -1;
}

void store_put_run(struct store *store, const struct run_record *record)
{
    put(store, RUNS, record);
}

void store_put_task(struct store *store, const struct task_record *record)
{
    put(store, TASKS, record);
}

void store_put_item(struct store *store, const struct item_record *record)
{
    put(store, ITEMS, record);
}

void store_put_worker(struct store *store, const struct worker_record *record)
{
    put(store, WORKERS, record);
}

void store_put_event(struct store *store, const struct event_record *record)
{
    put(store, EVENTS, record);
}

void store_put_log(struct store *store, const struct log_record *record)
{
    put(store, LOGS, record);
}

void store_put_journal(struct store *store, const struct journal_record *record)
{
    put(store, JOURNALS, record);
}

void store_delete_journal(struct store *store, int64_t task)
{
    change(store, DELETE_JOURNAL, (int64_t[4]){ task });
}

void store_put_revision(struct store *store, const struct revision_record *record)
{
    put(store, REVISIONS, record);
}

void store_delete_worker(struct store *store, int64_t id)
{
    change(store, DELETE_WORKER, (int64_t[4]){ id });
}

void store_trim_log(struct store *store, struct attempt_id id, int64_t from, int64_t to)
{
    change(store, TRIM_LOG, (int64_t[4]){ id.task, id.number, from, to });
}

void store_move_tasks(struct store *store, enum task_state from, enum task_state to)
{
    change(store, MOVE_TASKS, (int64_t[4]){ from, to });
}

void store_reopen_items(struct store *store)
{
    change(store, REOPEN_ITEMS, (int64_t[4]){ 0 });
}

int store_query(struct store *store, enum query query, struct query_args args,
                store_visit_fn *visit, void *context, struct error *err)
{
    const struct sql_table *table = queries[query].table;
    if (!store->queries[query]) {
        AUTO(buf_free) struct buf sql = { 0 };
        sql_table_add_select(table, &sql);
        buf_adds(&sql, queries[query].clauses);
        prepare(store, &store->queries[query], sql.data);
    }
    sqlite3_stmt *statement = store->queries[query];
    if (!statement)
        return report_sqlite_error(store, "read", err);
    bind_ints(statement, args.values);

    AUTO_FREE void *record = xcalloc(1, table->record_size);
    int result = 0;
    for (bool more = true; more;) {
        int step = sqlite3_step(statement);
        if (step != SQLITE_ROW && step != SQLITE_DONE)
            result = report_sqlite_error(store, "read", err);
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
