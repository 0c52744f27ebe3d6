/* Writes the rows of several files into STREAM_METRIC_FILE, as metric/parse/file_records.h reads
 * them. */
#pragma once

#include "base/span.h"

/* With `fd` set, a zeroed one is at the start of the stream. */
struct row_stream {
    int fd;
    struct buf label;  /* these two are what the reader has, */
    struct buf header; /* once `pending` has reached it */
    struct buf pending;
};

/* `label` is a found file's path as users know it, or "". `header` is empty but for a CSV. */
void row_stream_add(struct row_stream *stream, const char *label, struct span header,
                    struct span row);

/* For a stream that is read as text. */
void row_stream_add_bytes(struct row_stream *stream, struct span bytes);

/* Blocks until all is written. */
void row_stream_flush(struct row_stream *stream);

void row_stream_free(struct row_stream *stream);
