/* The table of workers and what they use, as the live view, `status` and `top` show it. */
#pragma once

#include "term/text_table.h"

/* The columns that some worker needs. A zeroed one has only those that all do. */
struct worker_columns {
    bool measured; /* some worker has a reading, or holds a GPU */
    bool gpu;
    bool tasks;
    bool service;
};

/* Adds those that a run's workers need. */
void workers_widen(struct worker_columns *columns, const json_t *status);

/* Each of these two adds cells to the grid's last row. */
void workers_add_headings(struct text_table *table, struct worker_columns columns);
void workers_add_cells(struct text_table *table, struct worker_columns columns,
                       const json_t *status, const json_t *worker);

/* Adds one run's table, in at most `limit` rows, which is 3 or more. With `places`, a last column
 * has each worker's process and GPUs, or its pod and node. */
void workers_add_table(struct text_table *table, const json_t *status, size_t limit, bool places);
