#include "term/yaml_writer.h"

#include <string.h>
#include <strings.h>

#include "term/terminal.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define INDENT 2

static bool needs_no_quotes(const char *text, size_t len)
{
    static const char *const reserved[] = { "y",   "n",    "yes",   "no",  "on",
                                            "off", "true", "false", "null" };
    for (size_t i = 0; i < ARRAY_LEN(reserved); i++)
        if (strcasecmp(text, reserved[i]) == 0)
            return false;
    return strspn(text, LETTERS "/") > 0 && strspn(text, LETTERS "0123456789/._-") == len;
}

/* YAML 1.1 reads 1e-05 as text, and 1.0e-05 as a number. */
static void add_real(struct buf *out, const json_t *value)
{
    AUTO_FREE char *text = json_format_for_yaml(value);
    buf_adds(out, text);
}

/* An empty array or object is written as a scalar too. */
static void add_scalar(struct buf *out, const json_t *value)
{
    const char *text = json_string_value(value);
    if (text && needs_no_quotes(text, json_string_length(value)))
        buf_adds(out, text);
    else if (json_is_real(value))
        add_real(out, value);
    else
        json_add(out, value);
}

static void start_line(struct buf *out, int indent)
{
    buf_addf(out, "\n%*s", indent, "");
}

/* True for whole lines of plain ASCII, which a block scalar holds without indicators or escapes. */
static bool fits_a_block(const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++)
        if (text[i] != '\n' && (text[i] < ' ' || text[i] > '~'))
            return false;
    return len > 1 && text[0] != ' ' && text[0] != '\n' && text[len - 1] == '\n' &&
           text[len - 2] != '\n' && text[len - 2] != ' ';
}

static void add_block(struct buf *out, const char *text, int indent)
{
    buf_adds(out, " |");
    for (size_t len; *text; text += len + 1) {
        len = strcspn(text, "\n");
        start_line(out, len > 0 ? indent : 0);
        buf_add(out, text, len);
    }
}

static void add_value(struct buf *out, const json_t *value, int indent);

static void add_member(struct buf *out, const char *key, const json_t *value, int indent)
{
    AUTO_JSON json_t *name = json_text(key);
    add_scalar(out, name);
    buf_addc(out, ':');
    if (fits_a_block(json_string_value(value), json_string_length(value))) {
        add_block(out, json_string_value(value), indent + INDENT);
        return;
    }
    int inner = json_is_object(value) ? indent + INDENT : indent;
    if (json_object_size(value) > 0 || json_array_size(value) > 0)
        start_line(out, inner);
    else
        buf_addc(out, ' ');
    add_value(out, value, inner);
}

/* The caller has started the first line, and ends the last one. */
static void add_value(struct buf *out, const json_t *value, int indent)
{
    size_t count = 0;
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member) {
        if (count++ > 0)
            start_line(out, indent);
        add_member(out, key, member, indent);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (count++ > 0)
            start_line(out, indent);
        buf_adds(out, "- ");
        add_value(out, json_array_get(value, i), indent + INDENT);
    }
    if (count == 0)
        add_scalar(out, value);
}

void yaml_writer_add(struct buf *out, const json_t *value)
{
    add_value(out, value, 0);
    buf_addc(out, '\n');
}

void yaml_writer_add_documents(struct buf *out, const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        buf_adds(out, i > 0 ? "---\n" : "");
        yaml_writer_add(out, json_array_get(values, i));
    }
}

void yaml_writer_print_objects(json_t *objects, bool as_json)
{
    if (as_json) {
        AUTO_JSON json_t *list =
            json_pack("{ss ss sO}", "apiVersion", "v1", "kind", "List", "items", objects);
        terminal_print_json(list);
        return;
    }
    AUTO(buf_free) struct buf text = { 0 };
    yaml_writer_add_documents(&text, objects);
    terminal_write(stdout, &text);
}
