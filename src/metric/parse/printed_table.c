#include "metric/parse/printed_table.h"

#include "metric/parse/batch_progress.h"
#include "metric/parse/numeral.h"
#include "metric/parse/terminal_lines.h"
#include "metric/parse/vocabulary.h"

#define MAX_CELLS 64
#define MAX_HEADER_LEN 1024

enum separator {
    BY_BORDER,
    BY_WIDE_GAP,
    BY_BLANK,
};

struct cells {
    struct span items[MAX_CELLS];
    size_t len;
};

static bool take_border(struct span *text)
{
    return span_take(text, '|') || span_take_text(text, "│") || span_take_text(text, "┃");
}

static bool take_separator(struct span *text, enum separator separator)
{
    char first = *text->at;
    if (separator == BY_BORDER)
        return (first == '|' || (first & 0x80)) && take_border(text);
    if (separator == BY_WIDE_GAP && first == ' ' && !is_blank(span_peek(*text, 1)))
        return false;
    return span_skip(text, is_blank) > 0;
}

/* A row may be the label of a progress bar. */
static struct span without_bar(struct span line)
{
    const char *bar = memmem(line.at, span_len(line), "%|", 2);
    const char *colon = bar ? memrchr(line.at, ':', (size_t)(bar - line.at)) : NULL;
    return span_trim((struct span){ line.at, colon ? colon : line.end });
}

/* A line with too many cells has none. */
static void split(struct span line, enum separator separator, struct cells *cells)
{
    line = without_bar(line);
    if (separator == BY_BORDER)
        take_border(&line);
    for (cells->len = 0; line.at < line.end && cells->len < MAX_CELLS;) {
        struct span cell = { line.at, line.at };
        while (line.at < line.end && !take_separator(&line, separator))
            cell.end = ++line.at;
        cells->items[cells->len++] = span_trim(cell);
    }
    cells->len = line.at < line.end ? 0 : cells->len;
}

static size_t count_numbers(const struct cells *cells)
{
    size_t count = 0;
    double unused;
    for (size_t i = 0; i < cells->len; i++)
        count += numeral_parse(cells->items[i], &unused);
    return count;
}

static void add_cell(struct span name, struct span cell, struct line_values *values)
{
    struct span rest = cell;
    struct numeral numeral = { 0 };
    bool is_counter = vocabulary_counter(name) || span_equals(name, values->wanted.step);
    if (!(is_counter ? numeral_take_count(&rest, &numeral) : numeral_parse(cell, &numeral.value)))
        return;
    struct metric_value *added = line_values_add(values, name, numeral.value);
    if (!added)
        return;
    added->form = VALUE_CELL;
    added->text = cell;
    if (numeral.total > 0)
        batch_progress_add_total(values, numeral.total);
}

/* `extra` cells at the row's start have no heading. */
static bool scan_aligned(struct span header, struct span line, size_t extra,
                         struct line_values *values)
{
    struct cells names;
    struct cells row;
    for (enum separator separator = BY_BORDER; separator <= (extra ? BY_WIDE_GAP : BY_BLANK);
         separator++) {
        split(header, separator, &names);
        if (names.len < 2 || count_numbers(&names) > 0)
            continue;
        split(line, separator, &row);
        if (row.len != names.len + extra || 2 * count_numbers(&row) < names.len)
            continue;
        for (size_t i = 0; i < names.len; i++)
            add_cell(names.items[i], row.items[extra + i], values);
        return true;
    }
    return false;
}

static bool scan_under(struct span header, struct span line, struct line_values *values)
{
    return scan_aligned(header, line, 0, values) || scan_aligned(header, line, 1, values);
}

/* | name | number | */
static bool scan_pair_row(struct span line, struct line_values *values)
{
    struct span start = span_trim(line);
    struct cells row;
    double value;
    if (!take_border(&start))
        return false;
    split(line, BY_BORDER, &row);
    if (row.len != 2 || is_digit(span_peek(row.items[0], 0)) ||
        !numeral_parse(row.items[1], &value))
        return false;
    struct metric_value *added = line_values_add(values, row.items[0], value);
    if (added)
        added->text = line;
    return true;
}

/* A row has no sign between a name and a number, and more numbers than words. */
static bool may_be_a_row(struct span line)
{
    line = without_bar(line);
    size_t words = 0;
    size_t numbers = 0;
    bool in_token = false;
    for (const char *at = line.at; at < line.end; at++) {
        if (*at == '=' || (*at == ':' && !(at > line.at && is_digit(at[-1]) && at + 1 < line.end &&
                                           is_digit(at[1]))))
            return false;
        words += !in_token && is_alpha(*at);
        numbers += !in_token && is_digit(*at);
        in_token = is_word(*at) || (in_token && !is_blank(*at) && *at != '|');
    }
    return numbers > 0 && (words < numbers || !vocabulary_first_letter(line) || words <= 2);
}

bool printed_table_scan(struct printed_table *table, struct span line, struct line_values *values)
{
    bool is_row = scan_pair_row(line, values);
    if (!is_row && (table->candidate.len > 0 || table->header.len > 0) && may_be_a_row(line)) {
        is_row = scan_under(span_of_buf(&table->candidate), line, values);
        if (is_row) {
            buf_set_len(&table->header, 0);
            buf_add(&table->header, table->candidate.data, table->candidate.len);
        }
        is_row = is_row || scan_under(span_of_buf(&table->header), line, values);
    }
    if (is_row)
        buf_set_len(&table->candidate, 0);
    return is_row;
}

void printed_table_track_header(struct printed_table *table, struct span line,
                                const struct line_values *values)
{
    bool has_values = false;
    for (size_t i = 0; i < values->count; i++)
        has_values = has_values || vocabulary_counter(span_of(values->items[i].name)) != WORD_FOLD;
    struct span rest = without_bar(line);
    struct span part;
    bool is_separator = !vocabulary_take_part(&rest, &part);
    if (is_separator && table->separators + 1 < TERMINAL_CONTEXT_LINES) {
        table->separators++;
        return;
    }
    buf_set_len(&table->candidate, 0);
    table->separators = 0;
    if (!is_separator && !has_values && span_len(line) <= MAX_HEADER_LEN && !is_digit(*part.at))
        buf_add(&table->candidate, line.at, span_len(line));
}

void printed_table_free(struct printed_table *table)
{
    buf_free(&table->header);
    buf_free(&table->candidate);
    *table = (struct printed_table){ 0 };
}
