#include "term/ansi_filter.h"

#include <string.h>

#include "base/text.h"

#define LONGEST_SEQUENCE 48
#define LONGEST_COMMAND 2048
#define LONGEST_CHARACTER 4

/* Each of these returns how many bytes it took, or 0 if it needs more. */

/* An operating system command, such as a title or a link, ends at a bell or at ESC and a backslash.
 */
static size_t skip_command(const char *text, size_t len)
{
    size_t end = 2 + strcspn(text + 2, "\a\x1b\n");
    if (end >= LONGEST_COMMAND)
        return 1;
    if (end == len || (text[end] == '\x1b' && end + 1 == len))
        return 0;
    if (text[end] == '\a')
        return end + 1;
    return text[end] == '\x1b' && text[end + 1] == '\\' ? end + 2 : 1;
}

static size_t pass_sequence(const char *text, size_t len, bool drawing, struct buf *out)
{
    if (len < 2)
        return 0;
    if (text[1] == ']')
        return skip_command(text, len);
    if (text[1] != '[')
        return 1;
    size_t end = 2 + strspn(text + 2, "0123456789;?");
    if (end >= LONGEST_SEQUENCE)
        return 1;
    if (end == len)
        return 0;
    if (text[end] < '@' || text[end] > '~')
        return 1;
    if (drawing && strchr("mKA", text[end]) && !memchr(text, '?', end))
        buf_add(out, text, end + 1);
    return end + 1;
}

static size_t pass_character(const char *text, size_t len, bool drawing, struct buf *out)
{
    uint32_t c = 0;
    size_t size = text_decode(text, len, &c);
    if (size == 0 && len < LONGEST_CHARACTER && (unsigned char)text[0] >= 0xc0 &&
        !memchr(text, '\n', len))
        return 0;
    bool spacing = c == '\n' || c == '\r' || c == '\t' || (c == '\b' && drawing);
    if (size > 0 && (spacing || !text_is_control(c)))
        buf_add(out, text, size);
    else if (c != '\b')
        buf_addc(out, '?');
    return MAX(size, 1);
}

void ansi_filter_pass(struct buf *held, bool drawing, struct buf *out)
{
    size_t at = 0;
    for (size_t taken = 1; at < held->len && taken > 0; at += taken) {
        const char *text = held->data + at;
        taken = *text == '\x1b' ? pass_sequence(text, held->len - at, drawing, out)
                                : pass_character(text, held->len - at, drawing, out);
    }
    buf_drop(held, at);
}
