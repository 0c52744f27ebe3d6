#include "term/csv_writer.h"

#include <string.h>

#include "term/ansi_filter.h"

static bool looks_like_a_formula(const char *text)
{
    char *end;
    strtod(text, &end);
    bool is_number = *end == '\0' && strspn(text, "+-.0123456789eE") == strlen(text);
    return *text && strchr("=+-@\t\r", *text) && !is_number;
}

void csv_add_text(struct buf *out, const char *text)
{
    AUTO(buf_free) struct buf raw = { 0 };
    AUTO(buf_free) struct buf safe = { 0 };
    buf_adds(&raw, text);
    ansi_filter_pass(&raw, false, &safe);

    const char *field = buf_str(&safe);
    bool quoted = strpbrk(field, "\",\r\n") != NULL;
    buf_adds(out, quoted ? "\"" : "");
    buf_adds(out, looks_like_a_formula(field) ? "'" : "");
    for (; *field; field++)
        buf_add(out, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
    buf_adds(out, quoted ? "\"" : "");
}

void csv_add_field(struct buf *out, const json_t *value)
{
    if (json_is_number(value)) {
        json_add(out, value);
    } else if (json_is_string(value)) {
        csv_add_text(out, json_string_value(value));
    } else if (value && !json_is_null(value)) {
        AUTO_FREE char *text = json_format(value);
        csv_add_text(out, text);
    }
}
