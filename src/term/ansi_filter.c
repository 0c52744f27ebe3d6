#include "term/ansi_filter.h"

#include <string.h>

#include "base/text.h"

#define MAX_CSI_BYTES 48
#define MAX_OSC_BYTES 2048

/* Each helper below returns how many bytes it consumed, or 0 if it needs more input. */

/* An OSC sequence, such as a title or a link, ends at a bell or at ESC and a backslash. */
static size_t skip_osc(const char *text, size_t len)
{
    size_t end = 2 + strcspn(text + 2, "\a\x1b\n");
    if (end >= MAX_OSC_BYTES)
        return 1;
    if (end == len || (text[end] == '\x1b' && end + 1 == len))
        return 0;
    if (text[end] == '\a')
        return end + 1;
    return text[end] == '\x1b' && text[end + 1] == '\\' ? end + 2 : 1;
}

static size_t pass_sequence(const char *text, size_t len, bool keep_styles, struct buf *out)
{
    if (len < 2)
        return 0;
    if (text[1] == ']')
        return skip_osc(text, len);
    if (text[1] != '[')
        return 1;
    size_t end = 2 + strspn(text + 2, "0123456789;?");
    if (end >= MAX_CSI_BYTES)
        return 1;
    if (end == len)
        return 0;
    if (text[end] < '@' || text[end] > '~')
        return 1;
    if (keep_styles && strchr("mKA", text[end]) && !memchr(text, '?', end))
        buf_add(out, text, end + 1);
    return end + 1;
}

static size_t pass_character(const char *text, size_t len, bool keep_styles, struct buf *out)
{
    uint32_t c = 0;
    size_t size = text_decode(text, len, &c);
    if (size == 0 && len < TEXT_LONGEST_CHARACTER && (unsigned char)text[0] >= 0xc0 &&
        !memchr(text, '\n', len))
        return 0;
    bool spacing = c == '\n' || c == '\r' || c == '\t' || (c == '\b' && keep_styles);
    if (size > 0 && (spacing || !text_is_control(c)))
        buf_add(out, text, size);
    else if (c != '\b')
        buf_addc(out, '?');
    return MAX(size, 1);
}

void ansi_filter_pass(struct buf *input, bool keep_styles, struct buf *out)
{
    size_t at = 0;
    for (size_t taken = 1; at < input->len && taken > 0; at += taken) {
        const char *text = input->data + at;
        taken = *text == '\x1b' ? pass_sequence(text, input->len - at, keep_styles, out)
                                : pass_character(text, input->len - at, keep_styles, out);
    }
    buf_drop(input, at);
}
