/* Lays out text in aligned columns. A zeroed table is empty and ready. */
#pragma once

#include "term/terminal.h"

struct text_table {
    struct strlist *rows;
    size_t row_count;
};

void text_table_start_row(struct text_table *table);

/* Adds a cell of built text to the last row, and empties the buffer. */
void text_table_take(struct text_table *table, struct buf *cell);

/* Adds a cell to the last row. The text is made printable. */
PRINTF(3) void text_table_add(struct text_table *table, enum style style, const char *format, ...);

/* These add a row with a label and a note, unless the note is empty or NULL. The first takes built
 * text and empties the buffer, and the second makes the text printable. */
void text_table_take_note(struct text_table *table, enum style style, const char *label,
                          struct buf *note);
void text_table_add_note(struct text_table *table, enum style style, const char *label,
                         const char *note);

/* Returns the table's width in columns, not counting each row's last cell. */
size_t text_table_width(const struct text_table *table);

/* Adds one line for each row, indented, and cut at `columns` unless that is 0. */
void text_table_render(const struct text_table *table, size_t indent, size_t columns,
                       struct buf *out);

void text_table_free(struct text_table *table);
DEFINE_AUTO_STRUCT(struct text_table, text_table_free)
