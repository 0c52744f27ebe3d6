/* Multiplexes the rows of several files into STREAM_METRIC_FILE, in the format that
 * metric/parse/file_records.h reads. */
#pragma once

#include "base/span.h"

/* To start a stream, set `fd` in a zeroed struct. */
struct row_stream {
    int fd;
    struct buf label;  /* the label of the last row added */
    struct buf header; /* the CSV header of the last row added */
    struct buf pending;
};

/* `label` is a discovered file's path as users see it, or "" for the configured file. `header`
 * is empty except for a CSV file. */
void row_stream_add(struct row_stream *stream, const char *label, struct span header,
                    struct span row);

/* Adds raw bytes, for a stream that is read as text, and flushes. */
void row_stream_add_bytes(struct row_stream *stream, struct span bytes);

/* Blocks until all is written. */
void row_stream_flush(struct row_stream *stream);

void row_stream_free(struct row_stream *stream);
