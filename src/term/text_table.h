/* Text in aligned columns. A zeroed grid is empty and ready. */
#pragma once

#include "term/terminal.h"

struct grid {
    struct strlist *rows;
    size_t row_count;
};

void grid_start_row(struct grid *grid);

/* Adds a cell of built text to the last row, and empties the buffer. */
void grid_take(struct grid *grid, struct buf *cell);

/* Adds a cell of text that is made printable. */
PRINTF(3) void grid_add(struct grid *grid, enum style style, const char *format, ...);

/* Each adds a row of a label and a remark, unless the remark is empty or NULL. */
void grid_take_note(struct grid *grid, enum style style, const char *label, struct buf *remark);
void grid_add_note(struct grid *grid, enum style style, const char *label, const char *remark);

/* The columns that its rows take up to their last cells, which are left out. */
size_t grid_width(const struct grid *grid);

/* Adds one line for each row, indented, and cut at `columns` unless that is 0. */
void grid_render(const struct grid *grid, size_t indent, size_t columns, struct buf *out);

void grid_free(struct grid *grid);
DEFINE_AUTO_STRUCT(struct grid, grid_free)
