/* Fuzzes the readers of metric files. The first byte picks the mode, and the rest is the file. */
#include <assert.h>
#include <stdint.h>
#include <unistd.h>

#include "agent/metrics/file_rows.h"
#include "agent/metrics/json_scan.h"
#include "agent/metrics/name_hints.h"
#include "agent/metrics/seen_rows.h"
#include "base/fs.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

struct reading {
    struct file_rows rows;
    struct seen_rows seen;
    struct buf found;
};

static void check_cell(void *context, struct span name, struct span value)
{
    *(uint64_t *)context += seen_rows_hash(name, value) + name_hints_contains(name, "val_loss") +
                            name_hints_is_sample_column(name);
}

static void check_row(void *context, struct span row)
{
    struct reading *reading = context;
    uint64_t hash = 0;
    assert(span_len(row) > 0 && span_len(row) <= FILE_ROWS_MAX_ROW);
    buf_add(&reading->found, row.at, span_len(row));
    file_rows_split(&reading->rows, row, (struct cell_sink){ check_cell, &hash });
    seen_rows_add(&reading->seen, hash);
    if (reading->rows.format == FILE_ROWS_CSV)
        return;
    assert(*row.at == '{' && !memchr(row.at, '\n', span_len(row)));
    if (reading->rows.format == FILE_ROWS_EVENTS)
        assert(json_scan_take(&row) == JSON_COMPLETE && span_len(row) == 0);
}

static void read_in_pieces(struct reading *reading, int fd, off_t size, off_t piece)
{
    struct line_sink sink = { check_row, reading };
    for (off_t so_far = piece; so_far < size; so_far += piece)
        file_rows_read(&reading->rows, fd, so_far, false, sink);
    file_rows_read(&reading->rows, fd, size, true, sink);
    tfevents_flush(&reading->rows.events, sink);
}

static void add_checksum(struct buf *out, const void *data, size_t len)
{
    uint32_t sum = tfevents_checksum((struct span){ data, (const char *)data + len });
    buf_add(out, data, len);
    buf_add(out, &sum, sizeof(sum));
}

/* Gives each part between form feeds the checksums of a record, which a fuzzer would not find. */
static void frame(struct span parts, struct buf *file)
{
    do {
        const char *end = memchr(parts.at, '\f', span_len(parts));
        uint64_t len = end ? (uint64_t)(end - parts.at) : span_len(parts);
        add_checksum(file, &len, sizeof(len));
        add_checksum(file, parts.at, len);
        parts.at += len;
    } while (span_take(&parts, '\f'));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 2)
        return 0;
    AUTO(buf_free) struct buf file = { 0 };
    if (bytes[0] & 1)
        frame((struct span){ (const char *)bytes + 1, (const char *)bytes + size }, &file);
    else
        buf_add(&file, bytes + 1, size - 1);
    AUTO_FD int fd = fd_from_memory("rows", file.data, file.len);
    off_t len = (off_t)file.len;

    struct reading whole = { .rows.may_be_document = bytes[0] & 2 };
    struct reading split = whole;
    read_in_pieces(&whole, fd, len, len);
    read_in_pieces(&split, fd, len, 1 + bytes[0] / 4 + len / 64);
    if (whole.rows.format == FILE_ROWS_EVENTS && split.rows.format == FILE_ROWS_EVENTS)
        assert(strcmp(buf_str(&whole.found), buf_str(&split.found)) == 0);

    /* Reading the same file again must find no new and no missing row. */
    seen_rows_restart(&whole.seen);
    file_rows_free(&whole.rows);
    read_in_pieces(&whole, fd, len, len);
    assert(!whole.seen.has_new_row && seen_rows_count_missing(&whole.seen) == 0);

    struct reading *readings[] = { &whole, &split };
    for (size_t i = 0; i < ARRAY_LEN(readings); i++) {
        file_rows_free(&readings[i]->rows);
        seen_rows_free(&readings[i]->seen);
        buf_free(&readings[i]->found);
    }
    return 0;
}
