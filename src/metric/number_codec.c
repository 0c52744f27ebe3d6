#include "metric/number_codec.h"

#include <math.h>
#include <string.h>

/* A decimal is its digits, its sign, and in the low bits how many digits follow the point. */
#define SCALE_BITS 4
#define NOT_DECIMAL ((1U << SCALE_BITS) - 1)
#define MAX_DIGITS 1e14
#define MAX_VARINT_LEN ((size_t)10)

static const double powers[NOT_DECIMAL] = { 1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                            1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14 };

static void fail(struct codec *codec)
{
    codec->failed = true;
    codec->in.len = 0;
}

static inline uint64_t take_unsigned(struct codec *codec)
{
    const unsigned char *bytes = (const unsigned char *)codec->in.data;
    uint64_t value = 0;
    for (size_t i = 0; i < MIN(codec->in.len, MAX_VARINT_LEN); i++) {
        value |= (uint64_t)(bytes[i] & 0x7f) << 7 * i;
        if (bytes[i] < 0x80) {
            codec->in = (struct bytes){ codec->in.data + i + 1, codec->in.len - i - 1 };
            return value;
        }
    }
    fail(codec);
    return 0;
}

void number_codec_unsigned(struct codec *codec, uint64_t *value)
{
    if (!codec->out) {
        *value = take_unsigned(codec);
        return;
    }
    uint64_t rest = *value;
    for (; rest >= 0x80; rest >>= 7)
        buf_addc(codec->out, (char)(rest | 0x80));
    buf_addc(codec->out, (char)rest);
}

int64_t number_codec_count(struct codec *codec, int64_t value)
{
    uint64_t coded = (uint64_t)MAX(value, 0);
    number_codec_unsigned(codec, &coded);
    return (int64_t)(coded & ((1ULL << 48) - 1)); /* so that sums of damaged ones do not overflow */
}

static uint64_t as_decimal(double value)
{
    for (unsigned scale = 0; scale < NOT_DECIMAL; scale++) {
        double scaled = fabs(value) * powers[scale];
        if (!(scaled < MAX_DIGITS))
            break;
        uint64_t digits = (uint64_t)llrint(scaled);
        if ((double)digits / powers[scale] == fabs(value))
            return (digits << 1 | (value < 0)) << SCALE_BITS | scale;
    }
    return NOT_DECIMAL;
}

void number_codec_real(struct codec *codec, double *value)
{
    uint64_t decimal = codec->out ? as_decimal(*value) : take_unsigned(codec);
    if (codec->out)
        number_codec_unsigned(codec, &decimal);
    unsigned scale = decimal & NOT_DECIMAL;
    if (scale == NOT_DECIMAL) {
        codec_real(codec, value);
    } else if (!codec->out) {
        double size = (double)(int64_t)(decimal >> (SCALE_BITS + 1)) / powers[scale];
        *value = decimal >> SCALE_BITS & 1 ? -size : size;
    }
}

void number_codec_text(struct codec *codec, char **text)
{
    size_t len =
        (size_t)number_codec_count(codec, codec->out && *text ? (int64_t)strlen(*text) : 0);
    if (codec->out) {
        buf_add(codec->out, len ? *text : "", len);
        return;
    }
    if (len > codec->in.len) {
        fail(codec);
        len = 0;
    }
    *text = xstrndup(len ? codec->in.data : "", len);
    codec->in.data += len;
    codec->in.len -= len;
}
