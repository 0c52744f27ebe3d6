/* A run's results, held compactly until all their columns are known. A row stores only the cells
 * that it has. A sheet with only `format` set is empty and ready. */
#pragma once

#include "base/json.h"

/* Each group has names of its own. */
enum sheet_group {
    SHEET_TASK, /* the fields of a task itself */
    SHEET_PARAMS,
    SHEET_AT_BEST,
    SHEET_LAST,
    SHEET_GROUP_COUNT,
};

struct sheet {
    void (*format)(struct buf *out, const json_t *value);

    /* From each name to its column, in the order in which they first came; or NULL. */
    json_t *names[SHEET_GROUP_COUNT];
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
#define SHEET_NO_COLUMN 0

void sheet_start_row(struct sheet *sheet);

/* Each adds to the last row. A NULL value or an empty text adds nothing. */
void sheet_add(struct sheet *sheet, enum sheet_group group, const char *name, const json_t *value);
void sheet_add_all(struct sheet *sheet, enum sheet_group group, json_t *values);
void sheet_take_text(struct sheet *sheet, enum sheet_group group, const char *name,
                     struct buf *text);

size_t sheet_column(const struct sheet *sheet, enum sheet_group group, const char *name);

/* Chooses the row that the calls below read. Nothing may be added afterwards. */
void sheet_select(struct sheet *sheet, size_t row);

bool sheet_has(const struct sheet *sheet, size_t column);

/* NaN unless the cell holds a real. */
double sheet_real(const struct sheet *sheet, size_t column);

/* Adds the cell as `format` spells it, or nothing if the row lacks it. */
void sheet_format(const struct sheet *sheet, size_t column, struct buf *out);

void sheet_free(struct sheet *sheet);
DEFINE_AUTO_STRUCT(struct sheet, sheet_free)
