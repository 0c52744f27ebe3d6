#include "agent/preload/script_words.h"

#include <ctype.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"

#define BLANKS " \t"
#define PLAIN_MARKS "-_./=:,+@%"
#define SPLIT_OR_MATCHED " \t\n*?[\\"
#define ALL_ARGUMENTS "\"$@\""

size_t script_words_name_length(const char *text)
{
    size_t len = 0;
    while (isalpha((unsigned char)text[len]) || text[len] == '_' ||
           (len > 0 && isdigit((unsigned char)text[len])))
        len++;
    return len;
}

/* `*at` is just after the dollar sign. Returns the value, or NULL. */
static const char *read_variable(const char **at, const struct strlist *env)
{
    bool has_braces = **at == '{';
    const char *start = *at + has_braces;
    size_t len = script_words_name_length(start);
    if (len == 0 || (has_braces && start[len] != '}'))
        return NULL;
    *at = start + len + has_braces;
    AUTO_FREE char *name = xstrndup(start, len);
    return strlist_getenv(env, name);
}

/* `*at` is just after the opening quote. */
static bool read_quoted(const char **at, char quote, const struct strlist *env, struct buf *word)
{
    for (char c; (c = *(*at)++) != quote;) {
        bool is_special = quote == '"' && strchr("$`\\", c);
        const char *value = is_special && c == '$' ? read_variable(at, env) : NULL;
        if (!c || (is_special && !value))
            return false;
        if (value)
            buf_adds(word, value);
        else
            buf_addc(word, c);
    }
    return true;
}

static bool ends_word(char c)
{
    return !c || strchr(BLANKS "\n", c);
}

static bool read_word(const char **at, const struct strlist *env, struct buf *word)
{
    while (!ends_word(**at)) {
        char c = *(*at)++;
        if (c == '\'' || c == '"') {
            if (!read_quoted(at, c, env, word))
                return false;
        } else if (c == '$') {
            const char *value = read_variable(at, env);
            if (!value || !*value || strpbrk(value, SPLIT_OR_MATCHED))
                return false;
            buf_adds(word, value);
        } else if (isalnum((unsigned char)c) || strchr(PLAIN_MARKS, c)) {
            buf_addc(word, c);
        } else {
            return false;
        }
    }
    return true;
}

static const char *skip_blanks(const char *at)
{
    at += strspn(at, BLANKS);
    while (text_after(at, "\\\n"))
        at += 2 + strspn(at + 2, BLANKS);
    return at;
}

bool script_words_expand(const char *script, const struct strlist *env, char *const *arguments,
                         struct strlist *words)
{
    const char *at = script + strspn(script, BLANKS "\n");
    for (; *at && *at != '\n'; at = skip_blanks(at)) {
        const char *rest = text_after(at, ALL_ARGUMENTS);
        AUTO(buf_free) struct buf word = { 0 };
        if (rest && ends_word(*rest)) {
            for (char *const *argument = arguments; *argument; argument++)
                strlist_add(words, *argument);
            at = rest;
        } else if (read_word(&at, env, &word)) {
            strlist_add(words, buf_str(&word));
        } else {
            return false;
        }
    }
    return at[strspn(at, BLANKS "\n")] == '\0';
}
