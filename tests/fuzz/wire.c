/* The input is read as a run of frames, as a submission, and as a run of log chunks. Whatever is
 * accepted must encode to the very same bytes. */
#include <assert.h>
#include <string.h>

#include "wire/log_chunk.h"
#include "wire/submission.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_same(const struct buf *encoded, const char *input, size_t len)
{
    assert(encoded->len == len && memcmp(buf_str(encoded), input, len) == 0);
}

/* Each frame is copied, so that a read past its end shows. */
static void read_frames(struct bytes input)
{
    struct error err;
    size_t len;
    while (input.len >= WIRE_HEADER_BYTES && message_frame_size(input.data, &len, &err) == 0 &&
           len <= input.len) {
        AUTO_FREE char *frame = memcpy(xmalloc(len), input.data, len);
        AUTO(message_free) struct message message = { 0 };
        AUTO(buf_free) struct buf encoded = { 0 };
        if (message_decode((struct bytes){ frame, len }, &message, &err) == 0) {
            message_encode(&message, &encoded);
            check_same(&encoded, frame, len);
        }
        input = (struct bytes){ input.data + len, input.len - len };
    }
}

static void read_submission(struct bytes input)
{
    struct codec codec = { .in = input };
    struct submission submission = { 0 };
    submission_code(&codec, &submission);
    /* One of format 1 gains fields when it is encoded. */
    if (!codec.failed && !submission.in_place_by_default) {
        AUTO(buf_free) struct buf encoded = { 0 };
        submission_code(&(struct codec){ .out = &encoded }, &submission);
        check_same(&encoded, input.data, input.len - codec.in.len);
    }
    submission_free(&submission);
}

static void read_log_chunks(struct bytes input)
{
    struct codec codec = { .in = input };
    while (codec.in.len > 0 && !codec.failed) {
        struct bytes before = codec.in;
        struct log_chunk chunk = { 0 };
        AUTO(buf_free) struct buf encoded = { 0 };
        log_chunk_code(&codec, &chunk);
        log_chunk_code(&(struct codec){ .out = &encoded }, &chunk);
        if (!codec.failed)
            check_same(&encoded, before.data, before.len - codec.in.len);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = { (const char *)data, size };
    read_frames(input);
    read_submission(input);
    read_log_chunks(input);
    return 0;
}
