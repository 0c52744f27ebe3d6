/* A run's results, held compactly until all their columns are known. A row stores only the cells
 * that it has. A sheet with only `format` set is empty and ready. */
#pragma once

#include "base/json.h"

/* Each group has names of its own. */
enum result_columns_group {
    RESULT_COLUMNS_TASK, /* the fields of a task itself */
    RESULT_COLUMNS_PARAMS,
    RESULT_COLUMNS_AT_BEST,
    RESULT_COLUMNS_LAST,
    RESULT_COLUMNS_GROUP_COUNT,
};

struct result_columns {
    void (*format)(struct buf *out, const json_t *value);

    /* From each name to its column, in the order in which they first came; or NULL. */
    json_t *names[RESULT_COLUMNS_GROUP_COUNT];
    size_t row_count;

    size_t column_count;
    struct sheet_cell *cells;
    size_t cell_count;
    size_t *row_starts;
    struct buf texts;
    size_t selected;
    size_t *selected_cells; /* by column; stale where the selected row has none */
    json_t *real;
};

/* A column that no row has. */
#define RESULT_COLUMNS_NO_COLUMN 0

void result_columns_start_row(struct result_columns *sheet);

/* Each adds to the last row. A NULL value or an empty text adds nothing. */
void result_columns_add(struct result_columns *sheet, enum result_columns_group group,
                        const char *name, const json_t *value);
void result_columns_add_all(struct result_columns *sheet, enum result_columns_group group,
                            json_t *values);
void result_columns_take_text(struct result_columns *sheet, enum result_columns_group group,
                              const char *name, struct buf *text);

size_t result_columns_column(const struct result_columns *sheet, enum result_columns_group group,
                             const char *name);

/* Chooses the row that the calls below read. Nothing may be added afterwards. */
void result_columns_select(struct result_columns *sheet, size_t row);

bool result_columns_has(const struct result_columns *sheet, size_t column);

/* NaN unless the cell holds a real. */
double result_columns_real(const struct result_columns *sheet, size_t column);

/* Adds the cell as `format` spells it, or nothing if the row lacks it. */
void result_columns_format(const struct result_columns *sheet, size_t column, struct buf *out);

void result_columns_free(struct result_columns *sheet);
DEFINE_AUTO_STRUCT(struct result_columns, result_columns_free)
