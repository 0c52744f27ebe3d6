/* Maps a record to a row. One list of columns gives the schema, the writes and the reads. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"

enum column_type {
    SQL_INT, /* int64_t */
    SQL_ENUM,
    SQL_BOOL,
    SQL_REAL, /* NaN is NULL */
    SQL_TEXT, /* char *, which may be NULL */
    SQL_BLOB, /* struct buf */
};

struct column {
    const char *name;
    enum column_type type;
    int last_value; /* of an enum */
    size_t offset;
};

struct sql_table {
    const char *name;
    const char *key; /* the primary key's columns; NULL for a table of one row */
    const struct column *columns;
    size_t column_count;
    size_t record_size;
};

const char *sql_table_sql_type(enum column_type type);

void sql_table_add_create(const struct sql_table *table, struct buf *sql);

/* Adds the start of a query for sql_table_read(), up to its WHERE clause. */
void sql_table_add_select(const struct sql_table *table, struct buf *sql);

/* Adds a statement that writes a whole row, for sql_table_bind(). */
void sql_table_add_put(const struct sql_table *table, struct buf *sql);

/* Binds the fields without copying them, so the record must not change until the statement is
 * reset. */
void sql_table_bind(const struct sql_table *table, sqlite3_stmt *statement, const void *record);

/* Fills a zeroed record from a row. False if a value is out of range. */
bool sql_table_read(const struct sql_table *table, sqlite3_stmt *statement, void *record);

void sql_table_free_record(const struct sql_table *table, void *record);
