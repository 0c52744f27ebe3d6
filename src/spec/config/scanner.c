#include "spec/config/scanner.h"

#include <string.h>

#include "base/text.h"

void scanner_record_error(const struct scanner *scanner, const char *problem, struct error *err)
{
    size_t line = 1;
    size_t column = 1;
    for (const char *c = scanner->source->text; c < scanner->at; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + ((*c & 0xc0) != 0x80);
    }
    if (text_after(scanner->at, "\u00a0"))
        problem = "found a no-break space; retype the space";
    else if (text_after(scanner->at, "```"))
        problem = "remove the Markdown fences around the file";
    else if (!*scanner->at)
        problem = "the file ends too soon; complete it";
    error_record(err, ERR_INVALID, "%s:%zu:%zu: not valid %s: %s", scanner->source->label, line,
                 column, scanner->syntax->name, problem);
}

void scanner_skip_blanks(struct scanner *scanner)
{
    for (const char *start = NULL; start != scanner->at;) {
        start = scanner->at;
        scanner->at += strspn(scanner->at, " \t\r\n");
        scanner->syntax->skip_comment(scanner);
    }
}

bool scanner_accept(struct scanner *scanner, const char *text)
{
    const char *rest = text_after(scanner->at, text);
    if (rest)
        scanner->at = rest;
    return rest != NULL;
}

size_t scanner_string_len(const char *text)
{
    for (size_t len = 1; text[len] && text[len] != '\n'; len++) {
        if (text[len] == *text)
            return len + 1;
        len += *text == '"' && text[len] == '\\' && (text[len + 1] == '"' || text[len + 1] == '\\');
    }
    return 0;
}

struct config_member scanner_take_key(struct scanner *scanner, size_t len)
{
    struct arena *arena = scanner->source->arena;
    const struct config_value *key = config_value_new_text(arena, scanner->at, len);
    scanner->at += len;
    AUTO_JSON json_t *decoded =
        *key->text == '"' ? json_loads(key->text, JSON_DECODE_ANY, NULL) : NULL;
    const char *name = key->text;
    if (decoded)
        name = arena_strdup(arena, json_string_value(decoded));
    else if (*name == '"' || *name == '\'')
        name = arena_strndup(arena, name + 1, len - 2);
    return (struct config_member){ .name = name, .key = key };
}

int scanner_new_container(const struct scanner *scanner, enum config_kind kind, int depth,
                          struct config_value **out, struct error *err)
{
    if (depth >= CONFIG_MAX_DEPTH)
        return scanner_error(scanner, "it is nested too deeply; flatten it", err);
    *out = config_value_new(scanner->source->arena, kind);
    (*out)->is_shared = true;
    return 0;
}

static int read_item(struct scanner *scanner, struct config_value *list, int depth,
                     struct error *err)
{
    struct config_member item = { 0 };
    if (scanner_read_value(scanner, depth + 1, &item.value, err) < 0)
        return -1;
    config_value_append(scanner->source->arena, list, item);
    return 0;
}

static int read_container(struct scanner *scanner, int depth, struct config_value **out,
                          struct error *err)
{
    bool is_map = *scanner->at == '{';
    const char *end = is_map ? "}" : "]";
    if (scanner_new_container(scanner, is_map ? CONFIG_MAP : CONFIG_LIST, depth, out, err) < 0)
        return -1;
    scanner->at++;
    do {
        scanner_skip_blanks(scanner);
        if (*scanner->at == *end)
            break;
        if ((is_map ? scanner->syntax->read_member : read_item)(scanner, *out, depth, err) < 0)
            return -1;
        scanner_skip_blanks(scanner);
    } while (scanner_accept(scanner, ","));
    if (scanner_accept(scanner, end))
        return 0;
    return scanner_error(scanner, is_map ? "expected a comma or }" : "expected a comma or ]", err);
}

int scanner_read_value(struct scanner *scanner, int depth, struct config_value **out,
                       struct error *err)
{
    if (*scanner->at == '{' || *scanner->at == '[')
        return read_container(scanner, depth, out, err);
    size_t len = scanner->syntax->scalar_len(scanner->at);
    if (len == 0)
        return scanner_error(scanner, "expected a value; put text between two double quotes", err);
    *out = config_value_new_text(scanner->source->arena, scanner->at, len);
    (*out)->is_null = text_equal((*out)->text, "null");
    scanner->at += len;
    return 0;
}
