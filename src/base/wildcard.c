#include "base/wildcard.h"

#include <string.h>
#include <wctype.h>

#include "base/text.h"

#define SPECIAL "*?[\\"

/* Consumes one UTF-8 character, or one byte if the text is invalid. */
static uint32_t take(const char **text)
{
    uint32_t character;
    size_t size = text_decode(*text, strnlen(*text, 4), &character);
    if (size == 0)
        return (unsigned char)*(*text)++;
    *text += size;
    return character;
}

static uint32_t take_plain(const char **pattern)
{
    *pattern += (*pattern)[0] == '\\' && (*pattern)[1];
    return take(pattern);
}

/* Consumes one member of a set (a character, a range, or a class such as [:digit:]) and tests
 * it. */
static bool member_has(const char **pattern, uint32_t character)
{
    const char *class = text_after(*pattern, "[:");
    const char *end = class ? strstr(class, ":]") : NULL;
    if (end) {
        AUTO_FREE char *name = xstrndup(class, (size_t)(end - class));
        *pattern = end + strlen(":]");
        return character < 0x80 && iswctype(character, wctype(name));
    }
    uint32_t low = take_plain(pattern);
    if ((*pattern)[0] != '-' || !(*pattern)[1] || (*pattern)[1] == ']')
        return character == low;
    ++*pattern;
    return character <= take_plain(pattern) && character >= low;
}

/* Consumes the pattern for one character and tests it. An unclosed `[` matches itself. */
static bool token_has(const char **pattern, uint32_t character)
{
    if (**pattern == '?') {
        ++*pattern;
        return true;
    }
    if (**pattern != '[')
        return take_plain(pattern) == character;

    const char *at = ++*pattern;
    bool negated = *at == '!' || *at == '^';
    bool found = false;
    for (at += negated; *at;) {
        found |= member_has(&at, character);
        if (*at == ']') {
            *pattern = at + 1;
            return found != negated;
        }
    }
    return character == '[';
}

bool wildcard_match(const char *pattern, const char *name)
{
    if (*name == '.' && *pattern != '.' && !text_after(pattern, "\\."))
        return false;
    /* On a mismatch, it is enough to let the last `*` match one more character. */
    const char *retry_pattern = NULL;
    const char *retry_name = NULL;
    while (*name) {
        if (*pattern == '*') {
            retry_pattern = ++pattern;
            retry_name = name;
        } else if (!*pattern || !token_has(&pattern, take(&name))) {
            if (!retry_pattern)
                return false;
            take(&retry_name);
            pattern = retry_pattern;
            name = retry_name;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

char *wildcard_literal(const char *pattern)
{
    AUTO(buf_free) struct buf name = { 0 };
    for (; *pattern; pattern++) {
        if (*pattern == '\\')
            pattern += pattern[1] != '\0';
        else if (strchr(SPECIAL, *pattern))
            return NULL;
        buf_addc(&name, *pattern);
    }
    return buf_steal(&name);
}

void wildcard_add_escaped(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (strchr(SPECIAL, *text))
            buf_addc(out, '\\');
        buf_addc(out, *text);
    }
}
