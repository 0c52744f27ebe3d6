#include "ui/log_tail.h"

#include <string.h>

#include "client/client_queries.h"
#include "term/ansi_filter.h"
#include "wire/log_chunk.h"

/* A page begins with the first chunk that starts at or after the requested position. No chunk is
 * this long, so asking this much earlier loses nothing. */
#define LEAD_BYTES (256 * KIB)

struct tail {
    struct attempt_id id;
    int64_t max_bytes;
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
        struct log_chunk chunk = { 0 };
        log_chunk_code(&codec, &chunk);
        if (codec.failed || chunk.attempt != tail->id.number)
            return false;
        if (chunk.position != tail->end)
            buf_set_len(&tail->text, 0);
        buf_add(&tail->text, chunk.data.data, chunk.data.len);
        tail->end = chunk.position + (int64_t)chunk.data.len;
    }
    return page.len > 0;
}

static void trim(struct tail *tail)
{
    struct buf *text = &tail->text;
    if ((int64_t)text->len <= tail->max_bytes)
        return;
    buf_drop(text, text->len - (size_t)tail->max_bytes);
    const char *newline = memchr(text->data, '\n', text->len / 2);
    buf_drop(text, newline ? (size_t)(newline + 1 - text->data) : 0);
}

int log_tail_read(struct client *client, struct attempt_id id, int64_t bytes, json_t **out,
                  struct error *err)
{
    AUTO(tail_free)
    struct tail tail = { id, .max_bytes = MIN(MAX(bytes, 1), LOG_TAIL_MAX_BYTES) };
    struct log_end end;
    if (client_get_log(client, id, 0, &end, err) < 0)
        return -1;

    /* The coordinator gives the length only of the last attempt. That attempt may print faster than
     * this reads, so reading stops at the length that it had at first. */
    bool is_last = end.attempt == id.number;
    int64_t length = is_last ? end.position : INT64_MAX;
    int64_t earliest = is_last ? length - tail.max_bytes - LEAD_BYTES : 0;
    while (take_page(&tail, client->attachment) && tail.end < length) {
        trim(&tail);
        if (client_get_log(client, id, MAX(tail.end, earliest), &end, err) < 0)
            return -1;
    }
    trim(&tail);
    int64_t omitted = tail.end - (int64_t)tail.text.len;
    AUTO(buf_free) struct buf plain = { 0 };
    ansi_filter_pass(&tail.text, false, &plain);
    *out = json_pack("{so sI}", "text", json_text(buf_str(&plain)), "omitted", (json_int_t)omitted);
    return 0;
}
