#include "wire/binary_codec.h"

#include <string.h>

static const char *take(struct codec *codec, uint64_t len)
{
    codec->failed = codec->failed || len > codec->in.len;
    if (codec->failed)
        return NULL;
    const char *data = codec->in.data;
    codec->in = (struct bytes){ len > 0 ? data + len : data, codec->in.len - len };
    return data;
}

static uint64_t code_unsigned(struct codec *codec, uint64_t value, size_t width)
{
    if (codec->out) {
        char *room = buf_reserve(codec->out, width);
        for (size_t i = 0; i < width; i++)
            room[i] = (char)(value >> (8 * i));
        buf_set_len(codec->out, codec->out->len + width);
        return value;
    }
    const char *data = take(codec, width);
    value = 0;
    for (size_t i = 0; data && i < width; i++)
        value |= (uint64_t)(unsigned char)data[i] << (8 * i);
    return value;
}

void codec_int(struct codec *codec, int64_t *value)
{
    *value = (int64_t)code_unsigned(codec, (uint64_t)*value, 8);
}

void codec_real(struct codec *codec, double *value)
{
    int64_t bits;
    memcpy(&bits, value, sizeof(bits));
    codec_int(codec, &bits);
    memcpy(value, &bits, sizeof(bits));
}

int codec_choice(struct codec *codec, int value, int count)
{
    value = (int)code_unsigned(codec, (uint64_t)value, 1);
    codec->failed = codec->failed || value >= count;
    return codec->failed ? 0 : value;
}

void codec_bool(struct codec *codec, bool *value)
{
    *value = codec_choice(codec, *value, 2);
}

void codec_bytes(struct codec *codec, struct bytes *value)
{
    uint64_t len = code_unsigned(codec, value->len, 4);
    if (codec->out) {
        buf_add(codec->out, value->data, len);
        return;
    }
    const char *data = take(codec, len);
    *value = data ? (struct bytes){ data, len } : (struct bytes){ "", 0 };
}

void codec_text(struct codec *codec, const char **value)
{
    const char *text = codec->out && *value ? *value : "";
    struct bytes bytes = { text, strlen(text) + 1 };
    codec_bytes(codec, &bytes);
    if (codec->out)
        return;
    codec->failed = codec->failed || strnlen(bytes.data, bytes.len) + 1 != bytes.len;
    *value = codec->failed ? "" : bytes.data;
}

void codec_texts(struct codec *codec, struct strlist *value)
{
    uint64_t count = code_unsigned(codec, value->len, 4);
    for (uint64_t i = 0; i < count && !codec->failed; i++) {
        const char *text = codec->out ? value->items[i] : NULL;
        codec_text(codec, &text);
        if (!codec->out)
            strlist_add(value, text);
    }
}
