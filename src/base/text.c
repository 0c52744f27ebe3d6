#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_SUGGESTION 64

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t len = strlen(prefix);
    return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

size_t text_decode(const char *text, size_t len, uint32_t *code_point)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    if (len == 0)
        return 0;
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > len)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return size;
}

size_t text_encode(uint32_t code_point, char text[static TEXT_LONGEST_CHARACTER])
{
    static const unsigned char leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    size_t len = 0;
    text[len++] = (char)(leads[more] | code_point >> 6 * more);
    while (more-- > 0)
        text[len++] = (char)(0x80 | (code_point >> 6 * more & 0x3f));
    return len;
}

bool text_is_utf8(const char *text, size_t len)
{
    uint32_t code_point;
    for (size_t at = 0, size; at < len; at += size) {
        size = text_decode(text + at, len - at, &code_point);
        if (size == 0)
            return false;
    }
    return true;
}

bool text_is_control(uint32_t code_point)
{
    return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
           (code_point >= 0x2028 && code_point <= 0x202e) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

/* Returns the length of the first character if it is printable, and otherwise 0. */
static size_t printable_size(const char *text, size_t len)
{
    uint32_t code_point;
    size_t size = text_decode(text, len, &code_point);
    return size > 0 && !text_is_control(code_point) ? size : 0;
}

void text_add_printable(struct buf *out, const char *text, size_t len)
{
    for (size_t at = 0, size; at < len; at += MAX(size, 1)) {
        size = printable_size(text + at, len - at);
        if (size > 0)
            buf_add(out, text + at, size);
        else if (text[at] == '\n')
            buf_adds(out, "\\n");
        else if (text[at] == '\t')
            buf_adds(out, "\\t");
        else
            buf_addf(out, "\\x%02x", (unsigned char)text[at]);
    }
}

/* Not every shell knows $'...'. A command substitution drops the line breaks that end its output,
 * so those are taken from IFS, which every shell starts as a space, a tab and a line break. */
static void add_printf_word(struct buf *out, const char *word)
{
    size_t len = strlen(word);
    while (len > 0 && word[len - 1] == '\n')
        len--;
    buf_adds(out, "\"$(printf '");
    for (size_t at = 0, size; at < len; at += MAX(size, 1)) {
        size = printable_size(word + at, len - at);
        if (word[at] == '%' || word[at] == '\\')
            buf_addf(out, "%c%c", word[at], word[at]);
        else if (word[at] == '\n' || word[at] == '\t')
            buf_adds(out, word[at] == '\n' ? "\\n" : "\\t");
        else if (size == 0 || strchr(at == 0 ? "'!-" : "'!", word[at]))
            buf_addf(out, "\\%03o", (unsigned char)word[at]);
        else
            buf_add(out, word + at, size);
    }
    buf_adds(out, "')");
    for (; word[len]; len++)
        buf_adds(out, "${IFS#??}");
    buf_addc(out, '"');
}

void text_add_shell_word(struct buf *out, const char *word)
{
    size_t len = strlen(word);
    bool bare = len > 0;
    for (size_t at = 0, size; at < len; at += size) {
        size = printable_size(word + at, len - at);
        if (size == 0) {
            add_printf_word(out, word);
            return;
        }
        bare = bare && (isalnum((unsigned char)word[at]) || strchr("%+,-./:=@_", word[at]));
    }
    if (bare) {
        buf_adds(out, word);
        return;
    }
    buf_addc(out, '\'');
    for (const char *c = word; *c; c++) {
        if (*c == '\'')
            buf_adds(out, "'\\''");
        else
            buf_addc(out, *c);
    }
    buf_addc(out, '\'');
}

/* Counts insertions, deletions, substitutions and transpositions. Case is ignored. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
    uint8_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (size_t i = 0; i <= a_len; i++) {
        for (size_t j = 0; j <= b_len; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            int least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            least = MIN(least, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a_len][b_len];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_len = strlen(suggestion->typed);
    size_t len = strlen(candidate);
    if (typed_len > LONGEST_SUGGESTION || len > LONGEST_SUGGESTION)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_len, candidate, len);
    bool close = distance <= MAX(MAX(typed_len, len) / 3, 1) && distance < typed_len;
    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
