#include "image/auth_challenge.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"

#define BLANKS " \t"

static const char *read_value(struct arena *arena, const char **cursor)
{
    const char *at = *cursor;
    AUTO(buf_free) struct buf value = { 0 };
    if (*at == '"') {
        for (at++; *at && *at != '"'; at++) {
            at += at[0] == '\\' && at[1];
            buf_addc(&value, *at);
        }
        at += *at == '"';
    } else {
        buf_add(&value, at, strcspn(at, BLANKS ","));
        at += value.len;
    }
    *cursor = at;
    return arena_strdup(arena, buf_str(&value));
}

static void set_parameter(struct auth_challenge *challenge, const char *name, const char *value)
{
    if (strcasecmp(name, "realm") == 0)
        challenge->realm = value;
    else if (strcasecmp(name, "service") == 0)
        challenge->service = value;
}

static enum auth_scheme find_scheme(const char *word)
{
    if (strcasecmp(word, "bearer") == 0)
        return AUTH_SCHEME_BEARER;
    return strcasecmp(word, "basic") == 0 ? AUTH_SCHEME_BASIC : AUTH_SCHEME_NONE;
}

static struct auth_challenge better(struct auth_challenge best, struct auth_challenge next)
{
    bool is_usable = next.scheme != AUTH_SCHEME_BEARER || next.realm;
    return is_usable && next.scheme > best.scheme ? next : best;
}

/* Commas separate both parameters and challenges. A word without = after it starts a challenge. */
struct auth_challenge auth_challenge_parse(struct arena *arena, const char *header)
{
    struct auth_challenge best = { 0 };
    struct auth_challenge current = { 0 };
    for (const char *at = header + strspn(header, BLANKS ","); *at; at += strspn(at, BLANKS ",")) {
        size_t len = strcspn(at, BLANKS ",=");
        const char *word = arena_strndup(arena, at, len);
        at += len + strspn(at + len, BLANKS);
        if (*at == '=') {
            at += 1 + strspn(at + 1, BLANKS);
            set_parameter(&current, word, read_value(arena, &at));
        } else {
            best = better(best, current);
            current = (struct auth_challenge){ .scheme = find_scheme(word) };
        }
    }
    return better(best, current);
}
