#include "client/image_build/redact.h"

#include <string.h>

#include "http/url.h"
#include "term/terminal.h"
#include "wire/secret_mask.h"

/* A program may percent-encode a value before printing it, or decode it. */
static void add_encodings(struct strlist *out, const char *name)
{
    const char *value = getenv(name);
    if (!value)
        return;
    AUTO(strlist_free) struct strlist parts = { 0 };
    strlist_add(&parts, value);
    secret_mask_list_passwords(&parts, value);
    for (size_t i = 0; i < parts.len; i++) {
        struct buf escaped = { 0 };
        url_add_escaped(&escaped, parts.items[i]);
        strlist_add(out, parts.items[i]);
        strlist_push(out, buf_steal(&escaped));
        strlist_push(out, url_unescape(parts.items[i]));
    }
}

void redact_list_secrets(const struct spec *spec, struct strlist *out)
{
    for (size_t i = 0; i < spec->secrets.len; i++) {
        AUTO(strlist_free) struct strlist encodings = { 0 };
        add_encodings(&encodings, spec->secrets.items[i]);
        for (size_t j = 0; j < encodings.len; j++) {
            AUTO_FREE char *entry = xasprintf("%s=%s", spec->secrets.items[i], encodings.items[j]);
            if (strlen(encodings.items[j]) >= REDACT_MIN_BYTES && !strlist_has(out, entry))
                strlist_add(out, entry);
        }
    }
}

/* A value of several lines is looked for line by line. */
static void mark(bool *hidden, const char *line, const char *secret)
{
    AUTO_FREE char *copy = xstrdup(secret);
    char *rest = copy;
    for (const char *part; (part = strsep(&rest, "\r\n"));)
        for (const char *at = line; *part && (at = strstr(at, part)); at++)
            memset(hidden + (at - line), true, strlen(part));
}

void redact_add(struct buf *out, const struct strlist *names, const char *line)
{
    AUTO(strlist_free) struct strlist encodings = { 0 };
    AUTO_FREE bool *hidden = xcalloc(strlen(line) + 1, sizeof(bool));
    for (size_t i = 0; i < names->len; i++)
        add_encodings(&encodings, names->items[i]);
    for (size_t i = 0; i < encodings.len; i++)
        mark(hidden, line, encodings.items[i]);
    for (size_t i = 0; line[i]; i++) {
        if (!hidden[i])
            buf_addc(out, line[i]);
        else if (!hidden[i + 1])
            buf_adds(out, MASK_TEXT);
    }
}

void redact_print_line(void *spec, const char *line)
{
    AUTO(buf_free) struct buf text = { 0 };
    redact_add(&text, &((const struct spec *)spec)->secrets, line);
    terminal_print_notice(STYLE_DIM, "  | ", "%s", buf_str(&text));
}
