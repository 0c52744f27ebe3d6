#include "spec/launch/python_repr.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"

static void add_quoted(struct buf *out, const char *text, size_t len)
{
    char quote = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
    buf_addc(out, quote);
    for (size_t at = 0, size; at < len; at += MAX(size, 1)) {
        uint32_t c = 0;
        size = text_decode(text + at, len - at, &c);
        if (c == (uint32_t)quote || c == '\\')
            buf_addf(out, "\\%c", text[at]);
        else if (c == '\n' || c == '\r' || c == '\t')
            buf_adds(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else if (!text_is_control(c))
            buf_add(out, text + at, size);
        else if (c <= 0xff)
            buf_addf(out, "\\x%02x", (unsigned)c);
        else
            buf_addf(out, "\\u%04x", (unsigned)c);
    }
    buf_addc(out, quote);
}

void python_repr_add_str(struct buf *out, const json_t *value)
{
    static const struct json_notation python = { add_quoted, "True", "False", "None",
                                                 number_add_real };
    if (json_is_string(value))
        buf_adds(out, json_string_value(value));
    else
        json_add_as(out, value, &python);
}
