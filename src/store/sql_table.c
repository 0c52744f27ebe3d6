#include "store/sql_table.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

const char *sql_table_sql_type(enum column_type type)
{
    switch (type) {
    case SQL_REAL:
        return "REAL";
    case SQL_TEXT:
        return "TEXT";
    case SQL_BLOB:
        return "BLOB";
    case SQL_INT:
    case SQL_ENUM:
    case SQL_BOOL:
        break;
    }
    return "INTEGER";
}

void sql_table_add_create(const struct sql_table *table, struct buf *sql)
{
    buf_addf(sql, "CREATE TABLE %s (", table->name);
    for (size_t i = 0; i < table->column_count; i++)
        buf_addf(sql, "%s%s %s", i ? ", " : "", table->columns[i].name,
                 sql_table_sql_type(table->columns[i].type));
    if (table->key)
        buf_addf(sql, ", PRIMARY KEY (%s)", table->key);
    buf_adds(sql, ");");
}

static void add_names(const struct sql_table *table, struct buf *sql)
{
    for (size_t i = 0; i < table->column_count; i++)
        buf_addf(sql, "%s%s", i ? ", " : "", table->columns[i].name);
}

void sql_table_add_select(const struct sql_table *table, struct buf *sql)
{
    buf_adds(sql, "SELECT ");
    add_names(table, sql);
    buf_addf(sql, " FROM %s ", table->name);
}

void sql_table_add_put(const struct sql_table *table, struct buf *sql)
{
    buf_addf(sql, "INSERT OR REPLACE INTO %s (%s", table->name, table->key ? "" : "rowid, ");
    add_names(table, sql);
    buf_addf(sql, ") VALUES (%s?", table->key ? "" : "1, ");
    for (size_t i = 1; i < table->column_count; i++)
        buf_adds(sql, ", ?");
    buf_addc(sql, ')');
}

void sql_table_bind(const struct sql_table *table, sqlite3_stmt *statement, const void *record)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const void *field = (const char *)record + table->columns[i].offset;
        const struct buf *blob = field;
        int index = (int)i + 1;
        switch (table->columns[i].type) {
        case SQL_INT:
            sqlite3_bind_int64(statement, index, *(const int64_t *)field);
            break;
        case SQL_ENUM:
            sqlite3_bind_int(statement, index, *(const int *)field);
            break;
        case SQL_BOOL:
            sqlite3_bind_int(statement, index, *(const bool *)field);
            break;
        case SQL_REAL:
            sqlite3_bind_double(statement, index, *(const double *)field);
            break;
        case SQL_TEXT:
            sqlite3_bind_text(statement, index, *(char *const *)field, -1, SQLITE_STATIC);
            break;
        case SQL_BLOB:
            sqlite3_bind_blob64(statement, index, buf_str(blob), blob->len, SQLITE_STATIC);
            break;
        }
    }
}

bool sql_table_read(const struct sql_table *table, sqlite3_stmt *statement, void *record)
{
    for (size_t i = 0; i < table->column_count; i++) {
        void *field = (char *)record + table->columns[i].offset;
        int index = (int)i;
        switch (table->columns[i].type) {
        case SQL_INT:
            *(int64_t *)field = sqlite3_column_int64(statement, index);
            break;
        case SQL_ENUM:
            *(int *)field = sqlite3_column_int(statement, index);
            if (*(int *)field < 0 || *(int *)field > table->columns[i].last_value)
                return false;
            break;
        case SQL_BOOL:
            *(bool *)field = sqlite3_column_int(statement, index) != 0;
            break;
        case SQL_REAL:
            *(double *)field = sqlite3_column_type(statement, index) == SQLITE_NULL
                                   ? NAN
                                   : sqlite3_column_double(statement, index);
            break;
        case SQL_TEXT:
            xstrset(field, (const char *)sqlite3_column_text(statement, index));
            break;
        case SQL_BLOB: {
            const void *data = sqlite3_column_blob(statement, index);
            buf_add(field, data, (size_t)sqlite3_column_bytes(statement, index));
            break;
        }
        }
    }
    return true;
}

void sql_table_free_record(const struct sql_table *table, void *record)
{
    for (size_t i = 0; i < table->column_count; i++) {
        void *field = (char *)record + table->columns[i].offset;
        if (table->columns[i].type == SQL_TEXT)
            free(*(char **)field);
        else if (table->columns[i].type == SQL_BLOB)
            buf_free(field);
    }
    memset(record, 0, table->record_size);
}
