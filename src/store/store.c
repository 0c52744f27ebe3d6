/* Opens, migrates, syncs and closes the database. store_records.c reads and writes its rows. */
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
#include "store/store_state.h"

/* SQLite's limit of 512 bytes, less the suffix of its journal file. */
#define MAX_PATH_BYTES 504

int store_report_error(const struct store *store, const char *doing, struct error *err)
{
    int cause =
        sqlite3_errcode(store->db) == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(store->db);
    if (cause == ENOSPC || cause == EDQUOT)
        return error_errno(err, cause, "%s %s", doing, store->path);
    if (sqlite3_errcode(store->db) == SQLITE_CORRUPT || sqlite3_errcode(store->db) == SQLITE_NOTADB)
        return corruption_report(store->path, "is damaged", err);
    return error_set(err, ERR_SYSTEM, "%s %s: %s", doing, store->path, sqlite3_errmsg(store->db));
}

sqlite3_stmt *store_prepare(struct store *store, sqlite3_stmt **slot, const char *sql)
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
    if (store_prepare(store, &statement, "PRAGMA user_version") &&
        sqlite3_step(statement) == SQLITE_ROW)
        *format = sqlite3_column_int64(statement, 0);
    else
        result = store_report_error(store, "read", err);
    sqlite3_finalize(statement);
    return result;
}

static int execute(struct store *store, const char *sql, struct error *err)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : store_report_error(store, "open", err);
}

#define CREATE_DECISION_INDEX "CREATE INDEX decision ON event (id) WHERE " SCALING_EVENTS ";"

static int create_schema(struct store *store, struct error *err)
{
    AUTO(buf_free) struct buf sql = { 0 };
    buf_adds(&sql, "PRAGMA journal_mode = WAL; BEGIN;");
    for (size_t i = 0; i < TABLE_COUNT; i++)
        sql_table_add_create(all_tables[i], &sql);
    buf_addf(&sql,
             "CREATE INDEX open_task ON task (state) WHERE " OPEN_TASKS ";"
             "CREATE INDEX item_in_play ON item (serial) WHERE " ACTIVE_ITEMS
             ";" CREATE_DECISION_INDEX "PRAGMA user_version = %d; COMMIT;",
             STORE_FORMAT);
    return execute(store, buf_str(&sql), err);
}

static int migrate(struct store *store, int64_t format, struct error *err)
{
    AUTO(buf_free) struct buf sql = { 0 };
    for (size_t i = 0; i < TABLE_COUNT; i++)
        migration_add_sql(store->db, all_tables[i], &sql);
    if (sql.len == 0 && format == STORE_FORMAT)
        return 0;

    /* The index of format 1 left out decisions to scale to zero. */
    buf_adds(&sql, "DROP INDEX IF EXISTS decision;" CREATE_DECISION_INDEX);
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
    if (!store_prepare(store, &statement, "PRAGMA quick_check(1)") ||
        sqlite3_step(statement) != SQLITE_ROW)
        result = store_report_error(store, "read", err);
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
        return store_report_error(store, "open", err);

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
