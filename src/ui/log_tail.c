#include "ui/log_tail.h"

#include <string.h>

#include "term/ansi_filter.h"
#include "wire/log_chunk.h"

/* A page begins with the first piece that starts at or after the position, and no piece is this
 * long. */
#define LEAD_BYTES (256 * KIB)

struct tail {
    struct attempt_id id;
    int64_t most_bytes;
    struct buf text;
    int64_t end; /* the position after `text` */
};

static void tail_free(struct tail *tail)
{
    buf_free(&tail->text);
}
DEFINE_AUTO_STRUCT(struct tail, tail_free)

/* Returns whether the attempt's log may go on after this page. */
static bool take_page(struct tail *tail, struct bytes page)
{
    for (struct codec codec = { .in = page }; codec.in.len > 0;) {
        struct log_chunk piece = { 0 };
        log_chunk_code(&codec, &piece);
        if (codec.failed || piece.attempt != tail->id.number)
            return false;
        if (piece.position != tail->end)
            buf_set_len(&tail->text, 0);
        buf_add(&tail->text, piece.data.data, piece.data.len);
        tail->end = piece.position + (int64_t)piece.data.len;
    }
    return page.len > 0;
}

static void trim(struct tail *tail)
{
    struct buf *text = &tail->text;
    if ((int64_t)text->len <= tail->most_bytes)
        return;
    buf_drop(text, text->len - (size_t)tail->most_bytes);
    const char *newline = memchr(text->data, '\n', text->len / 2);
    buf_drop(text, newline ? (size_t)(newline + 1 - text->data) : 0);
}

static int ask_from(struct client *client, struct attempt_id id, int64_t position,
                    struct error *err)
{
    return client_call(client, "log",
                       json_pack("{sI sI sI}", "task", (json_int_t)id.task, "attempt",
                                 (json_int_t)id.number, "position", (json_int_t)position),
                       err);
}

int log_tail_read(struct client *client, struct attempt_id id, int64_t bytes, json_t **out,
                  struct error *err)
{
    AUTO(tail_free)
    struct tail tail = { id, .most_bytes = MIN(MAX(bytes, 1), LOG_TAIL_MOST_BYTES) };
    if (ask_from(client, id, 0, err) < 0)
        return -1;

    /* Only the last attempt's length is told. It may print faster than this reads. */
    bool is_last = json_get_int(client->answer, "attempt") == id.number;
    int64_t length = is_last ? json_get_int(client->answer, "position") : INT64_MAX;
    int64_t earliest = is_last ? length - tail.most_bytes - LEAD_BYTES : 0;
    while (take_page(&tail, client->attachment) && tail.end < length) {
        trim(&tail);
        if (ask_from(client, id, MAX(tail.end, earliest), err) < 0)
            return -1;
    }
    trim(&tail);
    int64_t omitted = tail.end - (int64_t)tail.text.len;
    AUTO(buf_free) struct buf plain = { 0 };
    ansi_filter_pass(&tail.text, false, &plain);
    *out = json_pack("{so sI}", "text", json_text(buf_str(&plain)), "omitted", (json_int_t)omitted);
    return 0;
}
