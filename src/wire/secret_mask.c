#include "wire/secret_mask.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define BLANKS " \t\r\n"

const char *secret_mask_value(const char *mask)
{
    return strchr(mask, '=') + 1;
}

static void add(struct strlist *masks, const char *name, const char *value)
{
    value += strspn(value, BLANKS);
    size_t len = strlen(value);
    while (len > 0 && strchr(BLANKS, value[len - 1]))
        len--;
    AUTO_FREE char *mask = xasprintf("%s=%.*s", name, (int)len, value);
    if (len >= MASK_MIN_BYTES && !strlist_has(masks, mask))
        strlist_add(masks, mask);
}

static void add_quoted(struct strlist *masks, const char *value, char quote)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (; *value; value++) {
        if (*value == '\\' || *value == quote || *value == '\n')
            buf_addc(&text, '\\');
        buf_addc(&text, *value == '\n' ? 'n' : *value);
    }
    add(masks, "", buf_str(&text));
}

static void add_percent_encoded(struct strlist *masks, const char *value)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (; *value; value++) {
        if (isalnum((unsigned char)*value) || strchr("-._~", *value))
            buf_addc(&text, *value);
        else
            buf_addf(&text, "%%%02X", (unsigned char)*value);
    }
    add(masks, "", buf_str(&text));
}

void secret_mask_list_passwords(struct strlist *out, const char *value)
{
    for (const char *at = value; (at = strstr(at, "://"));) {
        at += strlen("://");
        const char *end = memrchr(at, '@', strcspn(at, "/ "));
        const char *colon = end ? memchr(at, ':', (size_t)(end - at)) : NULL;
        const char *start = colon && colon + 1 < end ? colon + 1 : at;
        if (end)
            strlist_push(out, xstrndup(start, (size_t)(end - start)));
    }
}

void secret_mask_add(struct strlist *masks, const char *value)
{
    AUTO(strlist_free) struct strlist parts = { 0 };
    add(&parts, "", value);
    if (parts.len == 0)
        return;
    AUTO_FREE char *whole = xstrdup(secret_mask_value(parts.items[0]));
    add(masks, "", whole);
    add_quoted(masks, whole, '"');
    add_quoted(masks, whole, '\'');
    add_percent_encoded(masks, whole);
    strlist_free(&parts);
    secret_mask_list_passwords(&parts, whole);
    for (size_t i = 0; i < parts.len; i++)
        add(masks, "", parts.items[i]);
    char *rest = whole;
    for (const char *line; (line = strsep(&rest, "\r\n"));)
        add(masks, "", line);
}

static void add_secrets(struct strlist *masks, const struct strlist *env, const char *names)
{
    AUTO_FREE char *copy = xstrdup(names);
    char *rest = copy;
    for (const char *name; (name = strsep(&rest, " "));) {
        const char *value = strlist_getenv(env, name);
        value = value ? value : getenv(name);
        if (value)
            secret_mask_add(masks, value);
    }
}

/* The path of a file is no secret, and a traceback is of little use without it. */
static void add_variable(struct strlist *masks, const char *entry)
{
    AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
    const char *value = strchr(entry, '=');
    if (value && (value[1] != '/' || access(value + 1, F_OK) < 0))
        add(masks, name, value + 1);
}

void secret_mask_add_from_env(struct strlist *masks, const struct strlist *env)
{
    const char *names = strlist_getenv(env, MASK_SECRETS_VARIABLE);
    if (names)
        add_secrets(masks, env, names);
    for (size_t i = 0; i < env->len; i++)
        if (text_after(env->items[i], MASK_ENVVAR_PREFIX))
            add_variable(masks, text_after(env->items[i], MASK_ENVVAR_PREFIX));
}

/* Of the matches that start at the same place, the longest comes first. */
static int compare_matches(const void *first, const void *second)
{
    const struct secret_match *a = first;
    const struct secret_match *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

struct secret_match *secret_mask_find(const struct strlist *masks, const char *text, size_t len,
                                      size_t *count)
{
    struct secret_match *matches = NULL;
    size_t found = 0;
    for (size_t i = 0; i < masks->len && len > 0; i++) {
        const char *value = secret_mask_value(masks->items[i]);
        size_t size = strlen(value);
        for (const char *at = text; (at = memmem(at, len - (size_t)(at - text), value, size));
             at++) {
            struct secret_match match = { (size_t)(at - text), (size_t)(at - text) + size, i };
            PUSH(matches, found, match);
        }
    }
    if (found > 1)
        qsort(matches, found, sizeof(*matches), compare_matches);
    *count = 0;
    for (size_t i = 0; i < found; i++)
        if (*count == 0 || matches[i].end > matches[*count - 1].end)
            matches[(*count)++] = matches[i];
    return matches;
}

void secret_mask_apply(const struct strlist *masks, const char *text, size_t len, struct buf *out)
{
    size_t count;
    AUTO_FREE struct secret_match *matches = secret_mask_find(masks, text, len, &count);
    size_t done = 0;
    for (size_t i = 0; i < count; done = matches[i++].end) {
        const char *mask = masks->items[matches[i].index];
        if (matches[i].start < done)
            continue;
        buf_add(out, text + done, matches[i].start - done);
        if (*mask == '=')
            buf_adds(out, MASK_TEXT);
        else
            buf_addf(out, "${envvar:%.*s}", (int)strcspn(mask, "="), mask);
    }
    buf_add(out, text + done, len - done);
}

size_t secret_mask_partial_len(const struct strlist *masks, const char *text, size_t len)
{
    size_t longest = 0;
    for (size_t i = 0; i < masks->len; i++) {
        const char *value = secret_mask_value(masks->items[i]);
        for (size_t size = MIN(strlen(value) - 1, len); size > longest; size--)
            if (text[len - size] == *value && memcmp(text + len - size, value, size) == 0)
                longest = size;
    }
    return longest;
}
