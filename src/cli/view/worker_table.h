/* The table of workers and their resource use, which the live view, `status` and `top` show. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "term/text_table.h"

/* The optional columns that a table needs. A zeroed one has none of them. */
struct worker_table_columns {
    bool measured; /* some worker has been sampled, or holds a GPU */
    bool gpu;
    bool tasks;
    bool service;
};

/* Turns on the columns that a run's workers need. */
void worker_table_extend_columns(struct worker_table_columns *columns,
                                 const struct run_status *status);

/* Adds the headings to the table's last row. */
void worker_table_add_headings(struct text_table *table, struct worker_table_columns columns);

/* Adds a worker's cells to the table's last row. */
void worker_table_add_cells(struct text_table *table, struct worker_table_columns columns,
                            const struct run_status *status, const struct worker_status *worker);

/* Adds one run's whole table in at most `max_rows` rows, which must be 3 or more. With
 * `show_location`, a last column has each worker's process and GPUs, or its pod and node. */
void worker_table_add(struct text_table *table, const struct run_status *status, size_t max_rows,
                      bool show_location);
