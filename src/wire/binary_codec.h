/* A binary encoding in which one function serves both directions: it calls codec_*() on each field
 * in turn, and the codec either appends the field or fills it in. Numbers are little-endian. After
 * a failure every field reads as zero or empty, so callers check once, at the end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/strlist.h"

struct bytes {
    const char *data;
    size_t len;
};

struct codec {
    struct buf *out; /* set to encode */
    struct bytes in; /* or else what is left to decode */
    bool failed;
};

/* Tells whether to code optional fields at the end. When encoding that is `wanted`, and when
 * decoding it is whether any input is left. */
static inline bool codec_has_more(const struct codec *codec, bool wanted)
{
    return codec->out ? wanted : codec->in.len > 0;
}

void codec_int(struct codec *codec, int64_t *value);
void codec_real(struct codec *codec, double *value);
void codec_bool(struct codec *codec, bool *value);

/* Codes an enum value below `count` as one byte. It takes the value to encode, and returns the
 * value that was decoded. */
MUST_CHECK int codec_choice(struct codec *codec, int value, int count);

/* Decoded bytes and text point into the input. Decoded text is never NULL, and NULL encodes as "".
 */
void codec_bytes(struct codec *codec, struct bytes *value);
void codec_text(struct codec *codec, const char **value);

/* A decoded list is the caller's to free, after a failure too. */
void codec_texts(struct codec *codec, struct strlist *value);
