#include "term/text_table.h"

#include <stdarg.h>
#include <string.h>

#define GAP 2

void grid_start_row(struct grid *grid)
{
    PUSH(grid->rows, grid->row_count, (struct strlist){ 0 });
}

void grid_take(struct grid *grid, struct buf *cell)
{
    strlist_add(&grid->rows[grid->row_count - 1], buf_str(cell));
    buf_free(cell);
}

void grid_add(struct grid *grid, enum style style, const char *format, ...)
{
    AUTO(buf_free) struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    struct buf cell = { 0 };
    if (text.len > 0)
        terminal_add(&cell, style, "%s", text.data);
    grid_take(grid, &cell);
}

void grid_take_note(struct grid *grid, enum style style, const char *label, struct buf *remark)
{
    if (remark->len > 0) {
        grid_start_row(grid);
        grid_add(grid, style, "%s", label);
        grid_take(grid, remark);
    }
    buf_free(remark);
}

void grid_add_note(struct grid *grid, enum style style, const char *label, const char *remark)
{
    struct buf cell = { 0 };
    if (remark)
        terminal_add(&cell, STYLE_PLAIN, "%s", remark);
    grid_take_note(grid, style, label, &cell);
}

/* A row's last cell widens nothing, so one long remark does not push the other rows apart. */
static size_t *measure_columns(const struct grid *grid)
{
    size_t count = 0;
    for (size_t row = 0; row < grid->row_count; row++)
        count = MAX(count, grid->rows[row].len);
    size_t *widths = xcalloc(count, sizeof(size_t));
    for (size_t row = 0; row < grid->row_count; row++)
        for (size_t column = 0; column + 1 < grid->rows[row].len; column++)
            widths[column] = MAX(widths[column], terminal_width(grid->rows[row].items[column]));
    return widths;
}

size_t grid_width(const struct grid *grid)
{
    AUTO_FREE size_t *widths = measure_columns(grid);
    size_t width = 0;
    for (size_t column = 0; grid->row_count > 0 && column < grid->rows[0].len; column++)
        width += widths[column] ? widths[column] + (width ? GAP : 0) : 0;
    return width;
}

void grid_render(const struct grid *grid, size_t indent, size_t columns, struct buf *out)
{
    AUTO_FREE size_t *widths = measure_columns(grid);
    for (size_t row = 0; row < grid->row_count; row++) {
        AUTO(buf_free) struct buf line = { 0 };
        size_t padding = indent;
        for (size_t column = 0; column < grid->rows[row].len; column++) {
            const char *cell = grid->rows[row].items[column];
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

void grid_free(struct grid *grid)
{
    for (size_t row = 0; row < grid->row_count; row++)
        strlist_free(&grid->rows[row]);
    free(grid->rows);
    *grid = (struct grid){ 0 };
}
