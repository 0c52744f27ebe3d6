#include "agent/metrics/file_rows.h"

#include <unistd.h>

#include "agent/metrics/json_document.h"
#include "agent/metrics/json_scan.h"
#include "base/csv.h"
#include "base/text.h"

/* A part of the file that has been read into memory. */
struct block {
    struct span text;
    bool starts_file;
    bool has_ended; /* it reaches the end of a file that will not grow */
    bool is_full;   /* it has the maximum size */
};

static bool is_newline(char c)
{
    return c == '\n' || c == '\r';
}

/* Consumes a line and its newline. Returns false and consumes nothing if the line is incomplete. */
static bool take_line(struct block *block, bool respects_quotes, struct span *line)
{
    struct span *text = &block->text;
    bool quoted = false;
    *line = (struct span){ text->at, text->at };
    for (; line->end < text->end && (quoted || !is_newline(*line->end)); line->end++) {
        quoted ^= respects_quotes && *line->end == '"';
        if (quoted && span_len(*line) > FILE_ROWS_MAX_ROW)
            break;
    }

    /* An unclosed quote discards only its own line. */
    if (quoted && (block->has_ended || span_len(*line) > FILE_ROWS_MAX_ROW)) {
        bool is_taken = take_line(block, false, line);
        line->end = line->at;
        return is_taken;
    }
    if (line->end == text->end && !block->has_ended)
        return false;
    text->at = line->end + (line->end < text->end);
    return true;
}

static void emit_row(struct line_sink sink, struct span row)
{
    if (span_len(span_trim(row)) > 0 && span_len(row) <= FILE_ROWS_MAX_ROW)
        sink.take(sink.context, row);
}

static bool is_between_cells(char c)
{
    return is_one_of(c, ",;\t ");
}

/* Returns the number of non-empty cells, or 0 if one of them starts like a number. */
static size_t count_names(struct span line, char delimiter)
{
    size_t count = 0;
    do {
        struct span cell = csv_take_cell(&line, delimiter);
        if (is_one_of(span_peek(cell, 0), "0123456789+-."))
            return 0;
        count += span_len(cell) > 0;
    } while (span_take(&line, delimiter));
    return count;
}

/* Returns true if the line comes before the first row, and records it if it is the header. The
 * header is the first line, or a later line with more names. NumPy writes its header as a
 * comment, and other tools put settings in comments above it. */
static bool take_header(struct file_rows *rows, struct span line)
{
    bool is_comment = span_take(&line, '#');
    char delimiter = csv_find_delimiter(line);
    size_t names = count_names(line, delimiter);
    struct span rest = line;
    if (span_skip(&rest, is_between_cells) == span_len(line) ||
        span_len(line) > FILE_ROWS_MAX_ROW ||
        (is_comment && (names < 2 || memchr(line.at, '=', span_len(line)) ||
                        memchr(line.at, ':', span_len(line)))))
        return true;
    if (rows->header.len > 0 &&
        names <= MAX(count_names(span_of_buf(&rows->header), rows->delimiter), 1))
        return false;
    buf_set_len(&rows->header, 0);
    buf_add(&rows->header, line.at, span_len(line));
    rows->delimiter = delimiter;
    return true;
}

static bool take_csv_row(struct file_rows *rows, struct block *block, struct line_sink sink)
{
    struct span line;
    if (!take_line(block, true, &line))
        return false;
    rows->has_rows = rows->has_rows || !take_header(rows, line);
    if (rows->has_rows)
        emit_row(sink, line);
    return true;
}

static bool take_json_value(struct file_rows *rows, struct block *block, struct line_sink sink)
{
    struct span rest = block->text;
    char first = span_peek(rest, 0);
    enum json_parse_result end = is_one_of(first, "{[") ? json_scan_take(&rest) : JSON_MALFORMED;
    if (end == JSON_INCOMPLETE && !block->has_ended && !block->is_full)
        return false;
    if (end != JSON_COMPLETE) {
        /* The coordinator reads what it can of a malformed object, as it does for printed ones. */
        struct span line;
        if (!take_line(block, false, &line))
            return false;
        if (first == '{' && span_len(line) > 1)
            emit_row(sink, line);
        return true;
    }
    struct span value = { block->text.at, rest.at };
    span_skip(&rest, json_scan_is_space);
    block->text = rest;
    bool is_alone = block->starts_file && span_len(rest) == 0 && rows->may_be_document;
    rows->was_document = is_alone || first == '[' || span_len(value) > FILE_ROWS_MAX_ROW ||
                         memchr(value.at, '\n', span_len(value)) ||
                         memchr(value.at, '\r', span_len(value));
    if (rows->was_document)
        json_document_read(value, sink);
    else
        emit_row(sink, value);
    return true;
}

static bool take_row(struct file_rows *rows, struct block *block, struct line_sink sink)
{
    if (!rows->is_dropping && rows->format == FILE_ROWS_CSV)
        return take_csv_row(rows, block, sink);
    if (!rows->is_dropping && rows->format == FILE_ROWS_JSON)
        return take_json_value(rows, block, sink);
    struct span line;
    if (!take_line(block, false, &line))
        return false;
    if (!rows->is_dropping)
        emit_row(sink, line);
    rows->is_dropping = false;
    return true;
}

/* Also consumes a byte order mark, and the white space before JSON. */
static enum file_rows_format detect_format(struct span *start)
{
    if (tfevents_starts(*start))
        return FILE_ROWS_EVENTS;
    struct span rest = *start;
    span_take_text(&rest, TEXT_BYTE_ORDER_MARK);
    struct span unmarked = rest;
    span_skip(&rest, json_scan_is_space);
    if (span_len(rest) == 0 || memchr(start->at, '\0', MIN(span_len(*start), KIB)))
        return FILE_ROWS_UNKNOWN;
    bool is_json = is_one_of(*rest.at, "{[");
    if (!is_json && !memchr(rest.at, '\n', span_len(rest)) &&
        !memchr(rest.at, '\r', span_len(rest)))
        return FILE_ROWS_UNKNOWN;
    *start = is_json ? rest : unmarked;
    return is_json ? FILE_ROWS_JSON : FILE_ROWS_CSV;
}

/* Returns false if it made no progress. */
static bool read_block(struct file_rows *rows, int fd, off_t size, bool has_ended,
                       struct line_sink sink)
{
    size_t wanted = (size_t)MIN(size - rows->offset, FILE_ROWS_MAX_DOCUMENT);
    AUTO_FREE char *bytes = xmalloc(wanted);
    ssize_t got = pread(fd, bytes, wanted, rows->offset);
    if (got <= 0)
        return false;
    struct block block = { .text = { bytes, bytes + got },
                           .starts_file = rows->format == FILE_ROWS_UNKNOWN || rows->offset == 0,
                           .has_ended = has_ended && rows->offset + got == size,
                           .is_full = got == FILE_ROWS_MAX_DOCUMENT };
    if (rows->format == FILE_ROWS_UNKNOWN)
        rows->format = detect_format(&block.text);
    if (rows->format == FILE_ROWS_UNKNOWN || rows->format == FILE_ROWS_EVENTS)
        return rows->format == FILE_ROWS_EVENTS;

    const char *start = block.text.at;
    while (span_len(block.text) > 0 && take_row(rows, &block, sink))
        block.starts_file = block.is_full = false;
    if (block.is_full) {
        rows->is_dropping = true;
        block.text.at = block.text.end;
    }
    if (block.text.at == start && start > bytes)
        rows->format = FILE_ROWS_UNKNOWN;
    if (block.text.at == start)
        return false;
    rows->offset += block.text.at - bytes;
    return true;
}

void file_rows_read(struct file_rows *rows, int fd, off_t size, bool has_ended,
                    struct line_sink sink)
{
    while (rows->format != FILE_ROWS_EVENTS && rows->offset < size)
        if (!read_block(rows, fd, size, has_ended, sink))
            return;
    if (rows->format == FILE_ROWS_EVENTS)
        rows->offset = tfevents_read(&rows->events, fd, rows->offset, size, sink);
}

static void split_object(struct span object, struct cell_sink sink)
{
    struct json_members members = json_scan_members(object);
    for (struct json_member member; json_scan_next(&members, &member);) {
        sink.take(sink.context, member.key, member.value);
        if (span_peek(member.value, 0) == '{')
            split_object(member.value, sink);
    }
}

void file_rows_split(const struct file_rows *rows, struct span row, struct cell_sink sink)
{
    if (rows->format != FILE_ROWS_CSV) {
        split_object(row, sink);
        return;
    }
    struct span header = span_of_buf(&rows->header);
    do {
        struct span name = csv_take_cell(&header, rows->delimiter);
        sink.take(sink.context, name, csv_take_cell(&row, rows->delimiter));
        span_take(&row, rows->delimiter);
    } while (span_take(&header, rows->delimiter));
}

void file_rows_free(struct file_rows *rows)
{
    buf_free(&rows->header);
    tfevents_free(&rows->events);
    *rows = (struct file_rows){ .may_be_document = rows->may_be_document };
}
