#include "term/text_table.h"

#include <stdarg.h>
#include <string.h>

#define GAP 2

void text_table_start_row(struct text_table *table)
{
    PUSH(table->rows, table->row_count, (struct strlist){ 0 });
}

void text_table_take(struct text_table *table, struct buf *cell)
{
    strlist_add(&table->rows[table->row_count - 1], buf_str(cell));
    buf_free(cell);
}

void text_table_add(struct text_table *table, enum style style, const char *format, ...)
{
    AUTO(buf_free) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    struct buf cell = { 0 };
    if (text.len > 0)
        terminal_add(&cell, style, "%s", text.data);
    text_table_take(table, &cell);
}

void text_table_take_note(struct text_table *table, enum style style, const char *label,
                          struct buf *note)
{
    if (note->len > 0) {
        text_table_start_row(table);
        text_table_add(table, style, "%s", label);
        text_table_take(table, note);
    }
    buf_free(note);
}

void text_table_add_note(struct text_table *table, enum style style, const char *label,
                         const char *note)
{
    struct buf cell = { 0 };
    if (note)
        terminal_add(&cell, STYLE_PLAIN, "%s", note);
    text_table_take_note(table, style, label, &cell);
}

/* A row's last cell widens no column, so one long note does not push the other rows apart. */
static size_t *measure_columns(const struct text_table *table)
{
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++)
        count = MAX(count, table->rows[row].len);
    size_t *widths = xcalloc(count, sizeof(size_t));
    for (size_t row = 0; row < table->row_count; row++)
        for (size_t column = 0; column + 1 < table->rows[row].len; column++)
            widths[column] = MAX(widths[column], terminal_width(table->rows[row].items[column]));
    return widths;
}

size_t text_table_width(const struct text_table *table)
{
    AUTO_FREE size_t *widths = measure_columns(table);
    size_t width = 0;
    for (size_t column = 0; table->row_count > 0 && column < table->rows[0].len; column++)
        width += widths[column] ? widths[column] + (width ? GAP : 0) : 0;
    return width;
}

void text_table_render(const struct text_table *table, size_t indent, size_t columns,
                       struct buf *out)
{
    AUTO_FREE size_t *widths = measure_columns(table);
    for (size_t row = 0; row < table->row_count; row++) {
        AUTO(buf_free) struct buf line = { 0 };
        size_t padding = indent;
        for (size_t column = 0; column < table->rows[row].len; column++) {
            const char *cell = table->rows[row].items[column];
            if (*cell) {
                memset(buf_reserve(&line, padding), ' ', padding);
                buf_set_len(&line, line.len + padding);
                buf_adds(&line, cell);
                padding = 0;
            }
            if (widths[column] > 0)
                padding += widths[column] + GAP - MIN(terminal_width(cell), widths[column]);
        }
        terminal_add_clipped(out, buf_str(&line), columns ? columns : SIZE_MAX);
        buf_addc(out, '\n');
    }
}

void text_table_free(struct text_table *table)
{
    for (size_t row = 0; row < table->row_count; row++)
        strlist_free(&table->rows[row]);
    free(table->rows);
    *table = (struct text_table){ 0 };
}
