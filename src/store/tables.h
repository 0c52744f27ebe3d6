/* The tables of a run's database: one for each kind of record in model/. */
#pragma once

#include "store/sql_table.h"

extern const struct sql_table run_table;
extern const struct sql_table task_table;
extern const struct sql_table task_result_table; /* a part of task_table, only for reading */
extern const struct sql_table item_table;
extern const struct sql_table worker_table;
extern const struct sql_table event_table;
extern const struct sql_table log_table;
extern const struct sql_table journal_table;
extern const struct sql_table revision_table;

enum table_index {
    TABLE_RUNS,
    TABLE_TASKS,
    TABLE_ITEMS,
    TABLE_WORKERS,
    TABLE_EVENTS,
    TABLE_LOGS,
    TABLE_JOURNALS,
    TABLE_REVISIONS,
    TABLE_COUNT
};

/* Indexed by enum table_index. */
extern const struct sql_table *const all_tables[TABLE_COUNT];
