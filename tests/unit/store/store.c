#include "../scratch.h"

#include <math.h>
#include <sys/time.h>

#include "base/file_tree.h"
#include "store/run_paths.h"
#include "store/sql_table.h"
#include "store/store.h"
#include "store/tables.h"

static struct store *open_store(bool create)
{
    struct store *store = NULL;
    assert_ok(store_open("state.db", create, &store, &err));
    return store;
}

/* With `in_log`, the change is left in the write-ahead log, as by a process that was killed. */
static void execute_sql(const char *sql, bool in_log)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open("state.db", &db), SQLITE_OK);
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, in_log, NULL);
    assert_int_equal(sqlite3_exec(db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL),
                     SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static size_t column_size(const struct column *column)
{
    static const size_t sizes[] = {
        [SQL_INT] = sizeof(int64_t), [SQL_ENUM] = sizeof(int),    [SQL_BOOL] = sizeof(bool),
        [SQL_REAL] = sizeof(double), [SQL_TEXT] = sizeof(char *), [SQL_BLOB] = sizeof(struct buf),
    };
    return sizes[column->type];
}

static const struct sql_table *const tables[] = {
    &run_table, &task_table, &worker_table, &event_table, &log_table, &revision_table,
};

TEST(every_field_of_a_record_has_a_column)
{
    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        size_t end = 0;
        for (size_t j = 0; j < tables[i]->column_count; j++) {
            const struct column *column = &tables[i]->columns[j];
            size_t alignment = MIN(column_size(column), sizeof(int64_t));
            assert_in_range(column->offset, end, end + alignment - 1);
            end = column->offset + column_size(column);
        }
        assert_in_range(tables[i]->record_size, end, end + sizeof(int64_t) - 1);
    }
}

/* Gives each field a value that no other has. The first holds `INT64_MAX`, if it is a number. */
static void fill(const struct sql_table *table, void *record)
{
    for (size_t i = 0; i < table->column_count; i++) {
        void *field = (char *)record + table->columns[i].offset;
        switch (table->columns[i].type) {
        case SQL_INT:
            *(int64_t *)field = INT64_MAX - (int64_t)i;
            break;
        case SQL_ENUM:
            *(int *)field = table->columns[i].last_value;
            break;
        case SQL_BOOL:
            *(bool *)field = true;
            break;
        case SQL_REAL:
            *(double *)field = 0.1 * (double)i;
            break;
        case SQL_TEXT:
            *(char **)field = xasprintf("it's \xff %zu", i);
            break;
        case SQL_BLOB:
            buf_add(field, &i, sizeof(i));
            break;
        }
    }
}

static void assert_reads_back(struct store *store, enum query query, const struct sql_table *table,
                              void *written)
{
    AUTO_FREE char *read = xcalloc(1, table->record_size);
    assert_ok(store_get(store, query, INT64_MAX, read, &err));
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const void *a = (char *)written + column->offset;
        const void *b = read + column->offset;
        if (column->type == SQL_TEXT) {
            assert_string_equal(*(char *const *)a, *(char *const *)b);
        } else if (column->type == SQL_BLOB) {
            assert_int_equal(((const struct buf *)b)->len, sizeof(i));
            assert_memory_equal(buf_str(b), &i, sizeof(i));
        } else {
            assert_memory_equal(a, b, column_size(column));
        }
    }
    sql_table_free_record(table, read);
    sql_table_free_record(table, written);
}

TEST(every_field_outlasts_the_process)
{
    struct run_record run = { 0 };
    struct task_record task = { 0 };
    struct worker_record worker = { 0 };
    struct event_record event = { 0 };
    struct log_record log = { 0 };
    struct revision_record revision = { 0 };
    void *records[] = { &run, &task, &worker, &event, &log, &revision };
    static const enum query queries[] = {
        QUERY_RUN, QUERY_TASK, QUERY_WORKERS, QUERY_LAST_EVENT, QUERY_LOG_FROM, QUERY_REVISION,
    };
    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        fill(tables[i], records[i]);

    AUTO(store_close) struct store *store = open_store(true);
    store_begin(store);
    store_put_run(store, &run);
    store_put_task(store, &task);
    store_put_worker(store, &worker);
    store_put_event(store, &event);
    store_put_log(store, &log);
    store_put_revision(store, &revision);
    assert_ok(store_commit(store, &err));
    assert_ok(store_sync(store, &err));
    store_close(store);

    store = open_store(false);
    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        assert_reads_back(store, queries[i], tables[i], records[i]);
}

TEST(what_is_unknown_or_infinite_stays_so)
{
    AUTO(store_close) struct store *store = open_store(true);
    store_begin(store);
    store_put_task(
        store, &(struct task_record){ .id = 1, .value = NAN, .assessment.last_value = -INFINITY });
    assert_ok(store_commit(store, &err));
    AUTO(task_record_free) struct task_record task = { 0 };
    assert_ok(store_get(store, QUERY_TASK, 1, &task, &err));
    assert_true(isnan(task.value) && task.assessment.last_value == -INFINITY);
    assert_null(task.reason);
    assert_int_equal(task.curve.len, 0);
}

TEST(moving_tasks_resets_their_failures_and_skips_prepare)
{
    AUTO(store_close) struct store *store = open_store(true);
    store_begin(store);
    for (int64_t id = PREPARE_TASK; id < 2; id++)
        store_put_task(store,
                       &(struct task_record){ id, TASK_FAILED, .attempts = 3, .failures = 3 });
    store_move_tasks(store, TASK_FAILED, TASK_PENDING);
    assert_ok(store_commit(store, &err));
    AUTO(task_record_free) struct task_record task = { 0 };
    assert_ok(store_get(store, QUERY_PENDING_AFTER, NO_TASK, &task, &err));
    assert_true(task.id == 1 && task.attempts == 3 && task.failures == 0);
}

TEST(a_newer_format_is_refused_with_every_file_untouched)
{
    for (int i = 0; i < 4; i++) {
        bool in_log = i & 1;
        bool create = i & 2;
        store_close(open_store(true));
        execute_sql("PRAGMA user_version = 1000", in_log);
        utimes("state.db", (struct timeval[2]){ 0 });
        utimes("state.db-wal", (struct timeval[2]){ 0 });
        AUTO(tree_free) struct tree before = { 0 };
        AUTO(tree_free) struct tree after = { 0 };
        assert_ok(tree_scan(".", (struct tree_filter){ 0 }, &before, &err));
        assert_paths(&before, in_log ? "state.db state.db-wal" : "state.db");

        struct store *store = NULL;
        assert_fails(store_open("state.db", create, &store, &err), ERR_CONFLICT,
                     "format version 1000");
        assert_ok(tree_scan(".", (struct tree_filter){ 0 }, &after, &err));
        assert_int_equal(after.len, before.len);
        for (size_t j = 0; j < before.len; j++) {
            assert_int_equal(after.entries[j].size, before.entries[j].size);
            assert_int_equal(after.entries[j].modified_ns, before.entries[j].modified_ns);
        }
        fs_discard("state.db");
        fs_discard("state.db-wal");
    }
}

TEST(a_missing_or_empty_file_holds_no_run)
{
    struct store *store = NULL;
    assert_fails(store_open("state.db", false, &store, &err), ERR_NOT_FOUND, "state.db");
    assert_int_equal(access("state.db", F_OK), -1);
    put_file("state.db", "");
    assert_fails(store_open("state.db", false, &store, &err), ERR_NOT_FOUND, "holds no run");
}

TEST(a_file_of_another_kind_is_named_and_left_alone)
{
    const char *text = "These are somebody's notes.";
    struct store *store = NULL;
    put_file("state.db", text);
    assert_fails(store_open("state.db", true, &store, &err), ERR_DAMAGED, "state.db is damaged");
    assert_file("state.db", text);
}

TEST(a_state_that_does_not_exist_is_damage)
{
    store_close(open_store(true));
    execute_sql("INSERT INTO task (id, state) VALUES (1, 99)", false);
    AUTO(store_close) struct store *store = open_store(false);
    struct task_record task = { 0 };
    assert_fails(store_get(store, QUERY_TASK, 1, &task, &err), ERR_SYSTEM, "is damaged");
}

TEST(a_failed_commit_leaves_nothing_and_the_next_one_works)
{
    store_close(open_store(true));
    execute_sql(
        "CREATE TRIGGER refuse BEFORE INSERT ON event BEGIN SELECT RAISE(FAIL, 'no room'); END",
        false);
    AUTO(store_close) struct store *store = open_store(false);
    AUTO(task_record_free) struct task_record task = { 0 };
    store_begin(store);
    store_put_task(store, &(struct task_record){ .id = 1 });
    store_put_event(store, &(struct event_record){ .id = 1 });
    store_put_task(store, &(struct task_record){ .id = 2 });
    assert_fails(store_commit(store, &err), ERR_SYSTEM, "no room");
    assert_fails(store_get(store, QUERY_TASKS_AFTER, 0, &task, &err), ERR_NOT_FOUND, "task");

    store_begin(store);
    store_put_task(store, &(struct task_record){ .id = 3 });
    assert_ok(store_commit(store, &err));
    assert_ok(store_get(store, QUERY_TASKS_AFTER, 0, &task, &err));
    assert_int_equal(task.id, 3);
}

static void put_task(struct store *store, int64_t id)
{
    store_begin(store);
    store_put_task(store, &(struct task_record){ .id = id });
    assert_ok(store_commit(store, &err));
}

TEST(commits_reach_the_file_only_once_the_store_is_writable)
{
    AUTO(task_record_free) struct task_record task = { 0 };
    store_close(open_store(true));
    struct store *store = open_store(false);
    put_task(store, 1);
    store_close(store);

    store = open_store(false);
    assert_fails(store_get(store, QUERY_TASK, 1, &task, &err), ERR_NOT_FOUND, "task");
    put_task(store, 2);
    assert_ok(store_make_writable(store, &err));
    put_task(store, 3);
    store_close(store);

    store = open_store(false);
    for (int64_t id = 2; id <= 3; id++) {
        AUTO(task_record_free) struct task_record kept = { 0 };
        assert_ok(store_get(store, QUERY_TASK, id, &kept, &err));
    }
    store_close(store);
}

TEST(one_coordinator_at_a_time_holds_the_lock)
{
    AUTO_FD int first = -1;
    AUTO_FD int second = -1;
    assert_ok(run_paths_lock(".", &first, &err));
    assert_fails(run_paths_lock(".", &second, &err), ERR_TRANSIENT, "another coordinator");
    fd_close(&first);
    assert_ok(run_paths_lock(".", &second, &err));
}

TEST(a_file_that_goes_or_shrinks_under_an_open_store_is_damage)
{
    store_close(open_store(true));
    AUTO(store_close) struct store *store = open_store(false);
    assert_ok(store_check_file(store, &err));
    assert_int_equal(truncate("state.db", 4096), 0);
    assert_fails(store_check_file(store, &err), ERR_DAMAGED, "state.db is cut short");
    assert_int_equal(unlink("state.db"), 0);
    assert_fails(store_check_file(store, &err), ERR_DAMAGED, "state.db is missing");
}

TEST(a_run_folder_that_is_gone_can_be_neither_locked_nor_stored_in)
{
    AUTO_FD int lock = -1;
    struct store *store = NULL;
    assert_fails(run_paths_lock("gone", &lock, &err), ERR_NOT_FOUND, "lock gone/");
    assert_fails(store_open("gone/state.db", true, &store, &err), ERR_SYSTEM, "open gone/state.db");
    assert_null(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_field_of_a_record_has_a_column),
        SCRATCH_TEST(every_field_outlasts_the_process),
        SCRATCH_TEST(what_is_unknown_or_infinite_stays_so),
        SCRATCH_TEST(moving_tasks_resets_their_failures_and_skips_prepare),
        SCRATCH_TEST(a_newer_format_is_refused_with_every_file_untouched),
        SCRATCH_TEST(a_missing_or_empty_file_holds_no_run),
        SCRATCH_TEST(a_file_of_another_kind_is_named_and_left_alone),
        SCRATCH_TEST(a_state_that_does_not_exist_is_damage),
        SCRATCH_TEST(a_failed_commit_leaves_nothing_and_the_next_one_works),
        SCRATCH_TEST(commits_reach_the_file_only_once_the_store_is_writable),
        SCRATCH_TEST(one_coordinator_at_a_time_holds_the_lock),
        SCRATCH_TEST(a_file_that_goes_or_shrinks_under_an_open_store_is_damage),
        SCRATCH_TEST(a_run_folder_that_is_gone_can_be_neither_locked_nor_stored_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
