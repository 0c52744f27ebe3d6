#include "yaml/scalar.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"

/* `words` has a space after each word. */
static bool is_one_of(const char *text, const char *words)
{
    size_t len = strlen(text);
    for (const char *word = words; *word; word = strchr(word, ' ') + 1)
        if (strcspn(word, " ") == len && memcmp(word, text, len) == 0)
            return true;
    return false;
}

static bool is_made_of(const char *text, const char *characters)
{
    return text && *text && text[strspn(text, characters)] == '\0';
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static bool is_real(const char *text)
{
    const char *at = skip_sign(text);
    size_t digits = strspn(at, DIGITS);
    at += digits;
    if (*at == '.') {
        size_t decimals = strspn(at + 1, DIGITS);
        digits += decimals;
        at += 1 + decimals;
    }
    if (*at == 'e' || *at == 'E')
        return digits > 0 && is_made_of(skip_sign(at + 1), DIGITS);
    return digits > 0 && *at == '\0';
}

static void set_integer(struct node *node, const char *digits, int base)
{
    errno = 0;
    node->integer = strtoll(digits, NULL, base);
    node->real = (double)node->integer;
    node->kind = errno == 0 ? NODE_INT : NODE_HUGE;
}

void scalar_resolve(struct node *node)
{
    const char *text = node->text;
    if (*text == '\0' || is_one_of(text, "~ null Null NULL ")) {
        node->kind = NODE_NULL;
    } else if (is_one_of(text, "true True TRUE false False FALSE ")) {
        node->kind = NODE_BOOL;
        node->integer = *text == 't' || *text == 'T';
    } else if (is_made_of(skip_sign(text), DIGITS)) {
        set_integer(node, text, 10);
    } else if (is_made_of(text_after(text, "0x"), DIGITS "abcdefABCDEF")) {
        set_integer(node, text + 2, 16);
    } else if (is_made_of(text_after(text, "0o"), "01234567")) {
        set_integer(node, text + 2, 8);
    } else if (is_real(text)) {
        node->real = strtod(text, NULL);
        node->kind = isfinite(node->real) ? NODE_REAL : NODE_HUGE;
    } else if (is_one_of(skip_sign(text), ".inf .Inf .INF .nan .NaN .NAN ")) {
        node->kind = NODE_HUGE;
    } else {
        node->kind = NODE_TEXT;
    }
}

bool scalar_is_old_bool(const struct node *node, bool *meaning)
{
    if (!node->plain)
        return false;
    *meaning = is_one_of(node->text, "yes Yes YES on On ON ");
    return *meaning || is_one_of(node->text, "no No NO off Off OFF ");
}
