/* Holds a run's results compactly until all their columns are known. A row stores only the cells
 * that it has. Add all rows first, and then select and read them in any order. */
#pragma once

#include "base/json.h"

/* The columns for a task's own fields. Parameters and metrics get higher numbers as they appear. */
enum task_column {
    COLUMN_NONE, /* no row has a cell in it */
    COLUMN_TASK,
    COLUMN_STATE,
    COLUMN_ATTEMPTS,
    COLUMN_VALUE,
    COLUMN_ITEM,
    COLUMN_REASON,
    COLUMN_REVISION,
    COLUMN_REACHED,
    COLUMN_BEST_STEP,
    COLUMN_LAST_STEP,
    COLUMN_LAST_VALUE,
    COLUMN_TRIAL,
    COLUMN_TASKS,
    COLUMN_REPEATS,
    COLUMN_STD,
    COLUMN_ON_FRONT,
    COLUMN_EXCLUDED,
    COLUMN_ADDED,
    TASK_COLUMN_COUNT,
};

/* Each group has its own namespace of columns. */
enum column_group {
    GROUP_PARAMS,
    GROUP_AT_BEST,  /* metrics at the best step */
    GROUP_LAST,     /* metrics at the end */
    GROUP_MEASURES, /* the objectives and the metrics of `require` */
    COLUMN_GROUP_COUNT,
};

/* Start with only `format` set. */
struct result_columns {
    void (*format)(struct buf *out, const json_t *value);

    /* Callers may read these. A group maps names to columns in the order of their first use, and is
     * NULL while it is empty. */
    json_t *groups[COLUMN_GROUP_COUNT];
    bool is_used[TASK_COLUMN_COUNT];
    size_t row_count;

    size_t named_count;
    struct result_cell *cells;
    size_t cell_count;
    size_t *row_starts;
    struct buf texts;
    size_t selected;
    size_t *selected_cells; /* by column, an index plus one; stale where the row has no cell */
    json_t *scratch_real;
};

/* Returns the column of a name, or COLUMN_NONE. */
size_t result_columns_find(const struct result_columns *results, enum column_group group,
                           const char *name);

/* Returns the column of a name, which it creates if need be. */
size_t result_columns_ensure(struct result_columns *results, enum column_group group,
                             const char *name);

void result_columns_start_row(struct result_columns *results);

/* These add a cell to the last row. A NaN adds nothing, and a whole step is added as an integer. */
void result_columns_add(struct result_columns *results, size_t column, const json_t *value);
void result_columns_add_int(struct result_columns *results, size_t column, int64_t value);
void result_columns_add_real(struct result_columns *results, size_t column, double value);
void result_columns_add_step(struct result_columns *results, size_t column, double step);

/* Adds text that is formatted already, unless it is empty, and frees `text`. */
void result_columns_take_text(struct result_columns *results, size_t column, struct buf *text);

/* Adds a cell for each member of `object`, which may be NULL. */
void result_columns_add_group(struct result_columns *results, enum column_group group,
                              json_t *object);

/* Chooses the row that the functions below read. Nothing may be added afterwards. */
void result_columns_select(struct result_columns *results, size_t row);

bool result_columns_has(const struct result_columns *results, size_t column);

/* Returns NaN unless the cell holds a real. */
double result_columns_real(const struct result_columns *results, size_t column);

/* Adds the cell's text to `out`, or nothing if the row has no such cell. */
void result_columns_format(const struct result_columns *results, size_t column, struct buf *out);

void result_columns_free(struct result_columns *results);
DEFINE_AUTO_STRUCT(struct result_columns, result_columns_free)
