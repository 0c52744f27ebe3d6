#include "metric/parse/file_records.h"

#include "base/csv.h"
#include "base/text.h"
#include "metric/parse/numeral.h"
#include "metric/parse/printed_dict.h"

#define MAX_COMMA_NUMBER_LEN 64

static struct span without_bom(struct span record)
{
    span_take_text(&record, TEXT_BYTE_ORDER_MARK);
    return record;
}

static bool is_json(struct span record)
{
    return span_peek(without_bom(record), 0) == '{';
}

/* Returns a new string, with each doubled quote made single. A name that is too long is cut
 * just past the limit, so that it is still refused. */
static char *column_name(struct span cell)
{
    struct buf name = { 0 };
    while (cell.at < cell.end && name.len <= METRIC_MAX_NAME) {
        char c = *cell.at++;
        buf_addc(&name, c);
        if (c == '"')
            span_take(&cell, '"');
    }
    return buf_steal(&name);
}

static void set_header(struct file_records *records, struct span record)
{
    buf_add(&records->header, record.at, span_len(record));
    record = without_bom(record);

    records->delimiter = csv_find_delimiter(record);
    do {
        strlist_push(&records->columns, column_name(csv_take_cell(&record, records->delimiter)));
    } while (span_take(&record, records->delimiter));
}

static void end_record(struct file_records *records, struct line_sink sink)
{
    struct span record = span_of_buf(&records->record);
    if (records->switching)
        buf_add(&records->path, record.at, span_len(record));
    else if (records->header.len > 0 || is_json(record))
        sink.take(sink.context, record);
    else if (span_len(span_trim(without_bom(record))) > 0)
        set_header(records, record);
    buf_set_len(&records->record, 0);
    records->quoted = false;
    records->switching = false;
    records->dropping = false;
}

static void restart(struct file_records *records)
{
    struct buf path = records->path;
    records->path = (struct buf){ 0 };
    file_records_free(records);
    records->path = path;
}

static void extend_record(struct file_records *records, struct span text)
{
    if (records->record.len + span_len(text) > METRIC_MAX_LINE)
        file_records_drop(records);
    if (!records->dropping)
        buf_add(&records->record, text.at, span_len(text));
}

static bool is_ordinary(char c)
{
    return c != '\n' && c != '\r' && c != '"' && c != METRIC_FILE_RESTART &&
           c != FILE_RECORDS_SWITCH;
}

void file_records_feed(struct file_records *records, struct span data, struct line_sink sink)
{
    while (data.at < data.end) {
        struct span text = { .at = data.at };
        if (span_skip(&data, is_ordinary) == 0)
            data.at++;
        text.end = data.at;

        bool newline = *text.at == '\n' || *text.at == '\r';
        if (*text.at == METRIC_FILE_RESTART) {
            restart(records);
        } else if (*text.at == FILE_RECORDS_SWITCH) {
            file_records_free(records);
            records->switching = true;
        } else if (newline && (!records->quoted || is_json(span_of_buf(&records->record)))) {
            end_record(records, sink);
        } else {
            extend_record(records, text);
            if (*text.at == '"' && !records->dropping && !records->switching)
                records->quoted = !records->quoted;
        }
    }
}

void file_records_finish(struct file_records *records, struct line_sink sink)
{
    if (records->quoted && !is_json(span_of_buf(&records->record)))
        file_records_drop(records);
    end_record(records, sink);
}

void file_records_drop(struct file_records *records)
{
    buf_set_len(&records->record, 0);
    records->quoted = false;
    records->dropping = true;
}

enum comma {
    COMMA_NONE,      /* the cell is not a number with one comma */
    COMMA_AMBIGUOUS, /* as in 1,234, it could mark thousands */
    COMMA_DECIMAL,
};

static enum comma read_with_comma(struct span cell, double *value)
{
    char copy[MAX_COMMA_NUMBER_LEN];
    struct span rest = cell;
    if (!span_take(&rest, '-'))
        span_take(&rest, '+');
    bool has_leading_zero = span_peek(rest, 0) == '0';
    size_t whole = span_skip(&rest, is_digit);
    if (span_len(cell) > sizeof(copy) || !span_take(&rest, ','))
        return COMMA_NONE;
    memcpy(copy, cell.at, span_len(cell));
    copy[rest.at - 1 - cell.at] = '.';
    size_t fraction = span_skip(&rest, is_digit);
    if (fraction == 0 || is_one_of(span_peek(rest, 0), ",.") ||
        !numeral_parse((struct span){ copy, copy + span_len(cell) }, value))
        return COMMA_NONE;
    bool may_be_thousands =
        whole >= 1 && whole <= 3 && !has_leading_zero && fraction == 3 && span_len(rest) == 0;
    return may_be_thousands ? COMMA_AMBIGUOUS : COMMA_DECIMAL;
}

static bool has_decimal_comma(struct span row, char delimiter)
{
    double value;
    do {
        if (read_with_comma(csv_take_cell(&row, delimiter), &value) == COMMA_DECIMAL)
            return true;
    } while (span_take(&row, delimiter));
    return false;
}

static bool has_digit(struct span text)
{
    while (text.at < text.end && !is_digit(*text.at))
        text.at++;
    return text.at < text.end;
}

static void scan_row(const struct file_records *records, struct span row,
                     struct line_values *values)
{
    /* One cell whose comma can only be decimal settles those of the whole row. */
    bool has_commas = records->delimiter != ',' && has_decimal_comma(row, records->delimiter);
    for (size_t i = 0; i < records->columns.len; i++) {
        struct span name = span_of(records->columns.items[i]);
        struct span cell = csv_take_cell(&row, records->delimiter);
        double value;
        enum comma comma = read_with_comma(cell, &value);
        if (comma == COMMA_NONE ? numeral_parse(cell, &value) : has_commas)
            line_values_add(values, name, value);
        else if (has_digit(cell))
            line_values_add_unparsed(values, name, cell);
        if (!span_take(&row, records->delimiter))
            break;
    }
}

void file_records_scan(const struct file_records *records, struct span record,
                       struct line_values *values)
{
    record = without_bom(record);
    if (printed_dict_starts(record))
        printed_dict_scan(&record, values);
    else
        scan_row(records, record, values);
}

void file_records_save(const struct file_records *records, struct buf *out)
{
    if (records->path.len > 0 || records->switching)
        buf_addc(out, FILE_RECORDS_SWITCH);
    if (records->path.len > 0) {
        buf_add(out, records->path.data, records->path.len);
        buf_addc(out, '\n');
    }
    if (records->header.len > 0) {
        buf_add(out, records->header.data, records->header.len);
        buf_addc(out, '\n');
    }
    buf_add(out, records->record.data, records->record.len);
}

void file_records_free(struct file_records *records)
{
    buf_free(&records->path);
    buf_free(&records->header);
    strlist_free(&records->columns);
    buf_free(&records->record);
    *records = (struct file_records){ 0 };
}
