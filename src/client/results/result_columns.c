#include "client/results/result_columns.h"

#include <math.h>

/* Most cells are reals, and a table shows few of them, so those are formatted only on demand. */
struct sheet_cell {
    uint32_t column;
    bool is_real;
    union {
        double real;
        size_t text; /* an offset into `texts` */
    };
};

void result_columns_start_row(struct result_columns *sheet)
{
    PUSH(sheet->row_starts, sheet->row_count, sheet->cell_count);
}

size_t result_columns_column(const struct result_columns *sheet, enum result_columns_group group,
                             const char *name)
{
    return name ? (size_t)json_get_int(sheet->names[group], name) : RESULT_COLUMNS_NO_COLUMN;
}

static struct sheet_cell *add_cell(struct result_columns *sheet, enum result_columns_group group,
                                   const char *name)
{
    size_t column = result_columns_column(sheet, group, name);
    if (column == RESULT_COLUMNS_NO_COLUMN) {
        column = ++sheet->column_count;
        sheet->names[group] = sheet->names[group] ? sheet->names[group] : json_object();
        json_object_set_new(sheet->names[group], name, json_integer((json_int_t)column));
    }
    struct sheet_cell cell = { .column = (uint32_t)column, .text = sheet->texts.len };
    PUSH(sheet->cells, sheet->cell_count, cell);
    return &sheet->cells[sheet->cell_count - 1];
}

void result_columns_add(struct result_columns *sheet, enum result_columns_group group,
                        const char *name, const json_t *value)
{
    if (!value)
        return;
    struct sheet_cell *cell = add_cell(sheet, group, name);
    cell->is_real = json_is_real(value);
    if (cell->is_real) {
        cell->real = json_real_value(value);
        return;
    }
    sheet->format(&sheet->texts, value);
    buf_addc(&sheet->texts, '\0');
}

void result_columns_add_all(struct result_columns *sheet, enum result_columns_group group,
                            json_t *values)
{
    const char *name;
    json_t *value;
    json_object_foreach (values, name, value)
        result_columns_add(sheet, group, name, value);
}

void result_columns_take_text(struct result_columns *sheet, enum result_columns_group group,
                              const char *name, struct buf *text)
{
    if (text->len > 0) {
        add_cell(sheet, group, name);
        buf_add(&sheet->texts, text->data, text->len + 1);
    }
    buf_free(text);
}

static size_t selected_end(const struct result_columns *sheet)
{
    size_t next = sheet->selected + 1;
    return next < sheet->row_count ? sheet->row_starts[next] : sheet->cell_count;
}

void result_columns_select(struct result_columns *sheet, size_t row)
{
    if (!sheet->selected_cells) {
        sheet->selected_cells = xcalloc(sheet->column_count + 1, sizeof(size_t));
        sheet->real = json_real(0);
    }
    sheet->selected = row;
    for (size_t i = sheet->row_starts[row], end = selected_end(sheet); i < end; i++)
        sheet->selected_cells[sheet->cells[i].column] = i + 1;
}

static const struct sheet_cell *find_cell(const struct result_columns *sheet, size_t column)
{
    size_t after = sheet->selected_cells[column];
    bool is_in_row = after > sheet->row_starts[sheet->selected] && after <= selected_end(sheet);
    return is_in_row ? &sheet->cells[after - 1] : NULL;
}

bool result_columns_has(const struct result_columns *sheet, size_t column)
{
    return find_cell(sheet, column) != NULL;
}

double result_columns_real(const struct result_columns *sheet, size_t column)
{
    const struct sheet_cell *cell = find_cell(sheet, column);
    return cell && cell->is_real ? cell->real : NAN;
}

void result_columns_format(const struct result_columns *sheet, size_t column, struct buf *out)
{
    const struct sheet_cell *cell = find_cell(sheet, column);
    if (cell && cell->is_real) {
        json_real_set(sheet->real, cell->real);
        sheet->format(out, sheet->real);
    } else if (cell) {
        buf_adds(out, sheet->texts.data + cell->text);
    }
}

void result_columns_free(struct result_columns *sheet)
{
    for (size_t group = 0; group < RESULT_COLUMNS_GROUP_COUNT; group++)
        json_decref(sheet->names[group]);
    json_decref(sheet->real);
    free(sheet->cells);
    free(sheet->row_starts);
    free(sheet->selected_cells);
    buf_free(&sheet->texts);
}
