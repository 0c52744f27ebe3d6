#include "agent/metrics/row_stream.h"

#include "base/fs.h"
#include "base/text.h"

#define PENDING_BYTES (32 * KIB)

/* Replaces vertical tabs and form feeds, which the reader takes for a change of file. */
static void add_line(struct buf *out, struct span line)
{
    for (; line.at < line.end; line.at++)
        buf_addc(out, *line.at == '\v' || *line.at == '\f' ? ' ' : *line.at);
    buf_addc(out, '\n');
}

/* Sets `buf` to `text`, and returns true if that changed it. */
static bool update(struct buf *buf, struct span text)
{
    if (buf->len == span_len(text) && memcmp(buf_str(buf), text.at, buf->len) == 0)
        return false;
    buf_set_len(buf, 0);
    buf_add(buf, text.at, span_len(text));
    return true;
}

void row_stream_add(struct row_stream *stream, const char *label, struct span header,
                    struct span row)
{
    bool has_new_label = update(&stream->label, span_of(label));
    if (update(&stream->header, header) || has_new_label) {
        buf_addc(&stream->pending, '\v');
        text_add_printable(&stream->pending, label, strlen(label));
        buf_addc(&stream->pending, '\n');
        if (span_len(header) > 0)
            add_line(&stream->pending, header);
    }
    add_line(&stream->pending, row);
    if (stream->pending.len >= PENDING_BYTES)
        row_stream_flush(stream);
}

void row_stream_add_bytes(struct row_stream *stream, struct span bytes)
{
    buf_add(&stream->pending, bytes.at, span_len(bytes));
    row_stream_flush(stream);
}

void row_stream_flush(struct row_stream *stream)
{
    /* The write fails only if the agent is gone, which the runner detects separately. */
    if (stream->pending.len > 0 &&
        !fd_write_all(stream->fd, stream->pending.data, stream->pending.len))
        stream->fd = -1;
    buf_set_len(&stream->pending, 0);
}

void row_stream_free(struct row_stream *stream)
{
    buf_free(&stream->label);
    buf_free(&stream->header);
    buf_free(&stream->pending);
}
