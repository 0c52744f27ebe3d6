/* The tables of a run's database: one for each record in model/records.h. */
#pragma once

#include "store/sql_table.h"

extern const struct sql_table run_table;
extern const struct sql_table task_table;
extern const struct sql_table item_table;
extern const struct sql_table worker_table;
extern const struct sql_table event_table;
extern const struct sql_table log_table;
extern const struct sql_table journal_table;
extern const struct sql_table revision_table;
