#include "spec/launch/hydra.h"

#include <string.h>
#include <strings.h>

#include "spec/launch/python_repr.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_/"

static bool is_plain_word(const char *text)
{
    static const char *const reserved[] = { "null", "true", "false", "inf", "nan" };
    for (size_t i = 0; i < ARRAY_LEN(reserved); i++)
        if (strcasecmp(text, reserved[i]) == 0)
            return false;
    return strspn(text, LETTERS) > 0 && !text[strspn(text, LETTERS "0123456789.-")];
}

/* A backslash escapes only within a run of them that ends at a quote, or at a ${. OmegaConf refuses
 * a ${ that is never closed, so that one is escaped. */
static void add_quoted(struct buf *out, const char *text)
{
    const char *last_brace = strrchr(text, '}');
    buf_addc(out, '\'');
    for (const char *at = text;; at++) {
        size_t backslashes = strspn(at, "\\");
        buf_add(out, at, backslashes);
        const char *next = at + backslashes;
        bool escaped =
            *next == '\'' || (*next == '$' && next[1] == '{' && (!last_brace || last_brace < next));
        if (escaped || !*next)
            buf_add(out, at, backslashes);
        if (!*next)
            break;
        buf_addf(out, "%s%c", escaped ? "\\" : "", *next);
        at = next;
    }
    buf_addc(out, '\'');
}

/* A key cannot be quoted. */
static void add_key(struct buf *out, const char *key)
{
    for (; *key; key++)
        buf_addf(out, "%s%c", strchr("\\()[]{}:=, \t", *key) ? "\\" : "", *key);
}

static void add_object(struct buf *out, const json_t *object)
{
    const char *separator = "";
    const char *key;
    json_t *member;
    buf_addc(out, '{');
    json_object_foreach ((json_t *)object, key, member) {
        buf_adds(out, separator);
        add_key(out, key);
        buf_addc(out, ':');
        hydra_add_value(out, member);
        separator = ",";
    }
    buf_addc(out, '}');
}

void hydra_add_value(struct buf *out, const json_t *value)
{
    if (json_is_object(value)) {
        add_object(out, value);
    } else if (json_is_array(value)) {
        buf_addc(out, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            buf_adds(out, i > 0 ? "," : "");
            hydra_add_value(out, json_array_get(value, i));
        }
        buf_addc(out, ']');
    } else if (json_is_null(value)) {
        buf_adds(out, "null");
    } else if (json_is_string(value) && !is_plain_word(json_string_value(value))) {
        add_quoted(out, json_string_value(value));
    } else {
        python_repr_add_str(out, value);
    }
}
