#include "client/results/result_cell_store.h"

#include <inttypes.h>
#include <math.h>

/* Most cells are reals and a table shows few of them, so reals are formatted only on demand. */
struct result_cell {
    uint32_t column;
    bool is_real;
    union {
        double real;
        size_t text; /* an offset into `texts` */
    };
};

size_t result_columns_find(const struct result_columns *results, enum column_group group,
                           const char *name)
{
    return (size_t)json_get_int(results->groups[group], name);
}

size_t result_columns_ensure(struct result_columns *results, enum column_group group,
                             const char *name)
{
    size_t column = result_columns_find(results, group, name);
    if (column != COLUMN_NONE)
        return column;
    column = TASK_COLUMN_COUNT + results->named_count++;
    if (!results->groups[group])
        results->groups[group] = json_object();
    json_object_set_new(results->groups[group], name, json_integer((json_int_t)column));
    return column;
}

void result_columns_start_row(struct result_columns *results)
{
    PUSH(results->row_starts, results->row_count, results->cell_count);
}

/* The cell's text is whatever is added to `texts` next. */
static struct result_cell *add_cell(struct result_columns *results, size_t column)
{
    if (column < TASK_COLUMN_COUNT)
        results->is_used[column] = true;
    struct result_cell cell = { .column = (uint32_t)column, .text = results->texts.len };
    PUSH(results->cells, results->cell_count, cell);
    return &results->cells[results->cell_count - 1];
}

void result_columns_add_real(struct result_columns *results, size_t column, double value)
{
    if (isnan(value))
        return;
    struct result_cell *cell = add_cell(results, column);
    cell->is_real = true;
    cell->real = value;
}

void result_columns_add_int(struct result_columns *results, size_t column, int64_t value)
{
    add_cell(results, column);
    buf_addf(&results->texts, "%" PRId64, value);
    buf_addc(&results->texts, '\0');
}

void result_columns_add_step(struct result_columns *results, size_t column, double step)
{
    if (fabs(step) < 0x1p53 && step == floor(step))
        result_columns_add_int(results, column, (int64_t)step);
    else
        result_columns_add_real(results, column, step);
}

void result_columns_add(struct result_columns *results, size_t column, const json_t *value)
{
    if (json_is_real(value)) {
        result_columns_add_real(results, column, json_real_value(value));
        return;
    }
    add_cell(results, column);
    results->format(&results->texts, value);
    buf_addc(&results->texts, '\0');
}

void result_columns_take_text(struct result_columns *results, size_t column, struct buf *text)
{
    if (text->len > 0) {
        add_cell(results, column);
        buf_add(&results->texts, text->data, text->len + 1);
    }
    buf_free(text);
}

void result_columns_add_group(struct result_columns *results, enum column_group group,
                              json_t *object)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value)
        result_columns_add(results, result_columns_ensure(results, group, name), value);
}

static size_t selected_end(const struct result_columns *results)
{
    size_t next = results->selected + 1;
    return next < results->row_count ? results->row_starts[next] : results->cell_count;
}

void result_columns_select(struct result_columns *results, size_t row)
{
    if (!results->selected_cells) {
        results->selected_cells = xcalloc(TASK_COLUMN_COUNT + results->named_count, sizeof(size_t));
        results->scratch_real = json_real(0);
    }
    results->selected = row;
    for (size_t i = results->row_starts[row], end = selected_end(results); i < end; i++)
        results->selected_cells[results->cells[i].column] = i + 1;
}

static const struct result_cell *find_cell(const struct result_columns *results, size_t column)
{
    size_t after = results->selected_cells[column];
    bool is_in_row =
        after > results->row_starts[results->selected] && after <= selected_end(results);
    return is_in_row ? &results->cells[after - 1] : NULL;
}

bool result_columns_has(const struct result_columns *results, size_t column)
{
    return find_cell(results, column) != NULL;
}

double result_columns_real(const struct result_columns *results, size_t column)
{
    const struct result_cell *cell = find_cell(results, column);
    return cell && cell->is_real ? cell->real : NAN;
}

void result_columns_format(const struct result_columns *results, size_t column, struct buf *out)
{
    const struct result_cell *cell = find_cell(results, column);
    if (cell && cell->is_real) {
        json_real_set(results->scratch_real, cell->real);
        results->format(out, results->scratch_real);
    } else if (cell) {
        buf_adds(out, results->texts.data + cell->text);
    }
}

void result_columns_free(struct result_columns *results)
{
    for (size_t group = 0; group < COLUMN_GROUP_COUNT; group++)
        json_decref(results->groups[group]);
    json_decref(results->scratch_real);
    free(results->cells);
    free(results->row_starts);
    free(results->selected_cells);
    buf_free(&results->texts);
}
