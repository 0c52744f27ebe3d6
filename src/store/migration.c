#include "store/migration.h"

void migration_add_sql(sqlite3 *db, const struct sql_table *table, struct buf *sql)
{
    if (sqlite3_table_column_metadata(db, NULL, table->name, NULL, NULL, NULL, NULL, NULL, NULL) !=
        SQLITE_OK) {
        sql_table_add_create(table, sql);
        return;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (sqlite3_table_column_metadata(db, NULL, table->name, column->name, NULL, NULL, NULL,
                                          NULL, NULL) != SQLITE_OK)
            buf_addf(sql, "ALTER TABLE %s ADD COLUMN %s %s;", table->name, column->name,
                     sql_table_sql_type(column->type));
    }
}
