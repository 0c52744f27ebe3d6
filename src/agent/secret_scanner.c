#include "agent/secret_scanner.h"

#include <string.h>

#include "base/clock.h"
#include "wire/secret_mask.h"

#define RELEASE_AFTER_MS 500
#define RELEASE_MAX_BYTES 3

/* The suffix of a stream that may be the start of a secret. */
struct tail {
    struct buf text;
    size_t released; /* how many of its bytes have already been sent */
    int64_t since_ms;
};

struct secret_scanner {
    struct strlist masks;
    struct strlist printed;
    struct tail tails[STREAM_COUNT];
    struct buf result;
};

struct secret_scanner *secret_scanner_new(const struct strlist *env)
{
    struct strlist masks = { 0 };
    secret_mask_add_from_env(&masks, env);
    if (masks.len == 0)
        return NULL;
    struct secret_scanner *masker = xmalloc(sizeof(*masker));
    *masker = (struct secret_scanner){ .masks = masks };
    return masker;
}

void secret_scanner_free(struct secret_scanner *masker)
{
    if (!masker)
        return;
    strlist_free(&masker->masks);
    strlist_free(&masker->printed);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        buf_free(&masker->tails[stream].text);
    buf_free(&masker->result);
    free(masker);
}

static void record_printed(struct secret_scanner *masker, const char *mask)
{
    if (!strlist_has(&masker->printed, mask))
        strlist_add(&masker->printed, mask);
}

static void record_partial_secret(struct secret_scanner *masker, const struct tail *tail,
                                  size_t end)
{
    AUTO_FREE char *mask =
        xasprintf("=%.*s", (int)(end - tail->released), tail->text.data + tail->released);
    record_printed(masker, mask);
}

/* Records the secrets that start before `end`, and returns where the last of them ends. */
static size_t record_secrets(struct secret_scanner *masker, const struct tail *tail, size_t end)
{
    size_t count;
    size_t last = 0;
    AUTO_FREE struct secret_match *matches =
        secret_mask_find(&masker->masks, tail->text.data, tail->text.len, &count);
    for (size_t i = 0; i < count && matches[i].start < MAX(end, last); i++) {
        if (matches[i].start < tail->released)
            record_partial_secret(masker, tail, matches[i].end);
        else
            record_printed(masker, masker->masks.items[matches[i].index]);
        last = matches[i].end;
    }
    return last;
}

/* Returns the part of the first `len` bytes that has not been released yet. */
static struct bytes release(struct secret_scanner *masker, struct tail *tail, size_t len)
{
    buf_set_len(&masker->result, 0);
    if (len > tail->released)
        buf_add(&masker->result, tail->text.data + tail->released, len - tail->released);
    tail->released = MAX(tail->released, len);
    return (struct bytes){ masker->result.data, masker->result.len };
}

static struct bytes take(struct secret_scanner *masker, struct tail *tail, size_t len)
{
    struct bytes result = release(masker, tail, len);
    buf_drop(&tail->text, len);
    tail->released -= len;
    return result;
}

struct bytes secret_scanner_feed(struct secret_scanner *masker, enum stream stream,
                                 struct bytes data, int64_t now_ms)
{
    struct tail *tail = &masker->tails[stream];
    buf_add(&tail->text, data.data, data.len);
    tail->since_ms = now_ms;
    size_t end =
        tail->text.len - secret_mask_partial_len(&masker->masks, tail->text.data, tail->text.len);
    size_t last = record_secrets(masker, tail, end);
    return take(masker, tail, MAX(end, last));
}

struct bytes secret_scanner_release(struct secret_scanner *masker, enum stream stream,
                                    int64_t now_ms, int64_t *wake_ms)
{
    struct tail *tail = &masker->tails[stream];
    int64_t due_ms = tail->since_ms + RELEASE_AFTER_MS;
    if (tail->text.len == tail->released || tail->text.len > RELEASE_MAX_BYTES)
        return (struct bytes){ 0 };
    if (now_ms >= due_ms)
        return release(masker, tail, tail->text.len);
    *wake_ms = MIN(*wake_ms, due_ms);
    return (struct bytes){ 0 };
}

struct bytes secret_scanner_finish(struct secret_scanner *masker, enum stream stream, bool cut)
{
    struct tail *tail = &masker->tails[stream];
    record_secrets(masker, tail, tail->text.len);
    if (cut && tail->text.len >= MASK_MIN_BYTES)
        record_partial_secret(masker, tail, tail->text.len);
    return take(masker, tail, tail->text.len);
}

const struct strlist *secret_scanner_printed(const struct secret_scanner *masker)
{
    return &masker->printed;
}

char *secret_scanner_copy(const struct secret_scanner *masker, const char *text)
{
    struct buf copy = { 0 };
    secret_mask_apply(masker ? &masker->masks : &(struct strlist){ 0 }, text, strlen(text), &copy);
    return buf_steal(&copy);
}
