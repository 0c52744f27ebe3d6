/* JSON as scripts read it, which jansson does not: with NaN, numbers of any size and repeated keys.
 * Comments and trailing commas are taken too, and left out of what is written. */
#include <string.h>

#include "base/text.h"
#include "spec/config/scanner.h"

#define INDENT 2

static void skip_comment(struct scanner *scanner)
{
    const char *end = text_after(scanner->at, "/*") ? strstr(scanner->at + 2, "*/") : NULL;
    if (end)
        scanner->at = end + 2;
    else if (text_after(scanner->at, "//"))
        scanner->at += strcspn(scanner->at, "\r\n");
}

static size_t scalar_len(const char *text)
{
    static const char *const words[] = { "true", "false", "null", "NaN", "Infinity", "-Infinity" };
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (text_after(text, words[i]))
            return strlen(words[i]);
    if (*text == '"')
        return scanner_string_len(text);
    return strspn(text + (*text == '-'), "0123456789") ? strspn(text, "0123456789+-.eE") : 0;
}

static int read_member(struct scanner *scanner, struct config_value *map, int depth,
                       struct error *err)
{
    size_t len = *scanner->at == '"' ? scanner_string_len(scanner->at) : 0;
    if (len == 0)
        return scanner_error(scanner, "expected a key between two double quotes", err);
    struct config_member member = scanner_take_key(scanner, len);
    scanner_skip_blanks(scanner);
    if (!scanner_accept(scanner, ":"))
        return scanner_error(scanner, "expected a colon", err);
    scanner_skip_blanks(scanner);
    if (scanner_read_value(scanner, depth + 1, &member.value, err) < 0)
        return -1;
    config_value_append(scanner->source->arena, map, member);
    return 0;
}

static int read_document(const struct config_source *source, struct config_document *out,
                         struct error *err)
{
    static const struct scanner_syntax syntax = { "JSON", skip_comment, scalar_len, read_member };
    struct scanner scanner = { &syntax, source, source->text };
    scanner_skip_blanks(&scanner);
    if (scanner_read_value(&scanner, 0, &out->root, err) < 0)
        return -1;
    scanner_skip_blanks(&scanner);
    return *scanner.at ? scanner_error(&scanner, "expected the end of the file", err) : 0;
}

static void write_value(const struct config_value *value, int indent, struct buf *out)
{
    if (value->kind == CONFIG_SCALAR) {
        buf_adds(out, value->text);
        return;
    }
    bool is_map = value->kind == CONFIG_MAP;
    buf_addc(out, is_map ? '{' : '[');
    for (const struct config_member *member = value->first;
         member && out->len <= CONFIG_MAX_WRITTEN_BYTES; member = member->next) {
        if (is_map)
            buf_addf(out, "\n%*s%s: ", indent + INDENT, "", member->key->text);
        write_value(member->value, indent + (is_map ? INDENT : 0), out);
        if (member->next)
            buf_adds(out, is_map ? "," : ", ");
        else if (is_map)
            buf_addf(out, "\n%*s", indent, "");
    }
    buf_addc(out, is_map ? '}' : ']');
}

static bool write_document(const struct config_document *document, struct buf *out)
{
    write_value(document->root, 0, out);
    buf_addc(out, '\n');
    return out->len <= CONFIG_MAX_WRITTEN_BYTES;
}

static struct config_value *new_key(struct arena *arena, const char *name)
{
    AUTO_JSON json_t *text = json_text(name);
    return config_value_new_literal(arena, text);
}

const struct config_format config_json = {
    .read = read_document,
    .write = write_document,
    .new_key = new_key,
    .new_scalar = config_value_new_literal,
    .has_null = true,
};
