/* Brings the tables of an earlier format up to date. */
#pragma once

#include "store/sql_table.h"

/* Adds the SQL that creates `table` in `db`, or its missing columns. Adds nothing if it is up to
 * date. */
void migration_add_sql(sqlite3 *db, const struct sql_table *table, struct buf *sql);
