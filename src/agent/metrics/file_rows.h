/* Reads a metric file as rows. CSV rows are passed on unchanged. A TensorBoard event file or a
 * JSON document is converted to JSON lines. */
#pragma once

#include "agent/metrics/tfevents.h"

#define FILE_ROWS_MAX_ROW (64 * KIB)
#define FILE_ROWS_MAX_DOCUMENT (4 * MIB)

enum file_rows_format {
    FILE_ROWS_UNKNOWN, /* to be detected from the file's first bytes */
    FILE_ROWS_CSV,
    FILE_ROWS_JSON,
    FILE_ROWS_EVENTS,
    FILE_ROWS_LINES, /* any text, in whole lines */
};

/* A zeroed reader is at the start of a file. */
struct file_rows {
    enum file_rows_format format;
    /* if false, an object on one line is a row even when it is the whole file */
    bool may_be_document;
    off_t offset;     /* of the first byte that has not been consumed */
    bool is_dropping; /* skipping an overlong row, up to the next newline */
    bool was_document;
    struct buf header; /* of a CSV; empty until its first row has ended */
    char delimiter;
    bool has_rows;
    struct tfevents events;
};

/* Passes each complete row before offset `size` to the sink, without its newline. A CSV header
 * is not a row. If `has_ended`, the last row needs no newline. */
void file_rows_read(struct file_rows *rows, int fd, off_t size, bool has_ended,
                    struct line_sink sink);

struct cell_sink {
    void (*take)(void *context, struct span name, struct span value);
    void *context;
};

/* Passes each cell of a row from file_rows_read() to the sink. The members of nested objects are
 * passed too, under their own keys. */
void file_rows_split(const struct file_rows *rows, struct span row, struct cell_sink sink);

/* Frees the state and rewinds the reader to the start of the file. */
void file_rows_free(struct file_rows *rows);
DEFINE_AUTO_STRUCT(struct file_rows, file_rows_free)
