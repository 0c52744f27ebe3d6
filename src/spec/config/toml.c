/* Reads and writes TOML's tables and keys. Debian has no C library for TOML. */
#include <string.h>

#include "base/text.h"
#include "spec/config/scanner.h"

#define DIGITS "0123456789"
#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "_-"
#define BARE_VALUE BARE_KEY "+.:"
#define DATE_LEN 10   /* of 2024-01-31 */
#define MAX_KEYS 8192 /* in one table, since each is compared with all before it */

/* Where a dotted key leads. */
struct target {
    struct config_value *table;
    int depth;
    struct config_member member; /* with the last part of the key */
};

static void skip_spaces(struct scanner *scanner)
{
    scanner->at += strspn(scanner->at, " \t");
}

static void skip_comment(struct scanner *scanner)
{
    if (*scanner->at == '#')
        scanner->at += strcspn(scanner->at, "\r\n");
}

/* Up to two quotes before the closing three belong to the text. */
static size_t multiline_string_len(const char *text)
{
    const char quote[] = { *text, '\0' };
    for (size_t len = 3; text[len]; len++) {
        size_t quotes = strspn(text + len, quote);
        if (quotes >= 3)
            return len + MIN(quotes, 5);
        len += *text == '"' && text[len] == '\\' && text[len + 1];
    }
    return 0;
}

static size_t scalar_len(const char *text)
{
    static const char *const words[] = { "true", "false", "inf",  "+inf",
                                         "-inf", "nan",   "+nan", "-nan" };
    if (text_after(text, "\"\"\"") || text_after(text, "'''"))
        return multiline_string_len(text);
    if (*text == '"' || *text == '\'')
        return scanner_string_len(text);
    size_t len = strspn(text, BARE_VALUE);
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (len == strlen(words[i]) && text_after(text, words[i]))
            return len;
    if (len == DATE_LEN && text[4] == '-' && text[len] == ' ' && strspn(text + len + 1, DIGITS))
        len += 1 + strspn(text + len + 1, BARE_VALUE);
    return strspn(text + (*text == '-' || *text == '+'), DIGITS) ? len : 0;
}

static int duplicate_key_error(const struct scanner *scanner, struct error *err)
{
    return scanner_error(scanner, "this key already has a value; keep one of them", err);
}

static int add_member(const struct scanner *scanner, const struct target *target, struct error *err)
{
    if (target->table->count >= MAX_KEYS)
        return scanner_error(scanner, "the table has too many keys; keep data in another file",
                             err);
    config_value_append(scanner->source->arena, target->table, target->member);
    return 0;
}

/* Finds or makes the table, or the array of tables, that the target names. */
static int open_section(const struct scanner *scanner, struct target *target, enum config_kind kind,
                        struct config_value **out, struct error *err)
{
    const struct config_member *found = config_value_find(target->table, target->member.name);
    if (found) {
        *out = found->value;
        return found->value->is_section ? 0 : duplicate_key_error(scanner, err);
    }
    if (scanner_new_container(scanner, kind, target->depth + 1, out, err) < 0)
        return -1;
    (*out)->is_section = true;
    target->member.value = *out;
    return add_member(scanner, target, err);
}

/* Moves the target's table along all but the last part of the key. */
static int read_key(struct scanner *scanner, struct target *target, struct error *err)
{
    for (;; target->depth++) {
        skip_spaces(scanner);
        const char *at = scanner->at;
        size_t len = *at == '"' || *at == '\'' ? scanner_string_len(at) : strspn(at, BARE_KEY);
        if (len == 0)
            return scanner_error(scanner, "expected a key, as in lr = 0.1", err);
        target->member = scanner_take_key(scanner, len);
        skip_spaces(scanner);
        if (!scanner_accept(scanner, "."))
            return 0;
        struct config_value *section;
        if (open_section(scanner, target, CONFIG_MAP, &section, err) < 0)
            return -1;
        target->table = section->kind == CONFIG_LIST ? section->last->value : section;
    }
}

static int read_member(struct scanner *scanner, struct config_value *table, int depth,
                       struct error *err)
{
    struct target target = { .table = table, .depth = depth };
    if (read_key(scanner, &target, err) < 0)
        return -1;
    if (config_value_find(target.table, target.member.name))
        return duplicate_key_error(scanner, err);
    if (!scanner_accept(scanner, "="))
        return scanner_error(scanner, "expected = after the key", err);
    skip_spaces(scanner);
    if (scanner_read_value(scanner, target.depth + 1, &target.member.value, err) < 0)
        return -1;
    return add_member(scanner, &target, err);
}

/* Reads what follows the first bracket of a header, and moves the target from the root there. */
static int read_header(struct scanner *scanner, struct target *target, struct error *err)
{
    bool is_array = scanner_accept(scanner, "[");
    enum config_kind kind = is_array ? CONFIG_LIST : CONFIG_MAP;
    struct config_value *section;
    if (read_key(scanner, target, err) < 0 ||
        open_section(scanner, target, kind, &section, err) < 0)
        return -1;
    if (section->kind != kind || section->has_header)
        return duplicate_key_error(scanner, err);
    if (!scanner_accept(scanner, is_array ? "]]" : "]"))
        return scanner_error(scanner, "expected the end of the table's header", err);
    target->depth++;
    target->table = section;
    if (is_array &&
        scanner_new_container(scanner, CONFIG_MAP, target->depth, &target->table, err) < 0)
        return -1;
    if (is_array)
        config_value_append(scanner->source->arena, section,
                            (struct config_member){ .value = target->table });
    target->table->has_header = true;
    return 0;
}

static int read_document(const struct config_source *source, struct config_document *out,
                         struct error *err)
{
    static const struct scanner_syntax syntax = { "TOML", skip_comment, scalar_len, read_member };
    struct scanner scanner = { &syntax, source, source->text };
    if (scanner_new_container(&scanner, CONFIG_MAP, 0, &out->root, err) < 0)
        return -1;
    struct target current = { .table = out->root };
    for (scanner_skip_blanks(&scanner); *scanner.at; scanner_skip_blanks(&scanner)) {
        bool is_header = scanner_accept(&scanner, "[");
        if (is_header)
            current = (struct target){ .table = out->root };
        if ((is_header ? read_header(&scanner, &current, err)
                       : read_member(&scanner, current.table, current.depth, err)) < 0)
            return -1;
        skip_spaces(&scanner);
        if (!strchr("#\r\n", *scanner.at))
            return scanner_error(&scanner, "expected the end of the line", err);
    }
    return 0;
}

static void write_inline(const struct config_value *value, struct buf *out)
{
    if (value->kind == CONFIG_SCALAR) {
        buf_adds(out, value->text);
        return;
    }
    buf_addc(out, value->kind == CONFIG_MAP ? '{' : '[');
    for (const struct config_member *member = value->first; member; member = member->next) {
        if (member->key)
            buf_addf(out, "%s = ", member->key->text);
        write_inline(member->value, out);
        buf_adds(out, member->next ? ", " : "");
    }
    buf_addc(out, value->kind == CONFIG_MAP ? '}' : ']');
}

/* A parameter may have put something else in an array of tables. */
static bool takes_headers(const struct config_value *value)
{
    for (const struct config_member *item = value->first; item && !item->key; item = item->next)
        if (item->value->kind != CONFIG_MAP)
            return false;
    return value->is_section;
}

static void write_table(const struct config_value *table, const char *path, struct buf *out);

static void write_section(const struct config_value *table, const char *path, bool in_array,
                          struct buf *out)
{
    if (out->len > CONFIG_MAX_WRITTEN_BYTES)
        return;
    buf_adds(out, out->len > 0 ? "\n" : "");
    buf_addf(out, in_array ? "[[%s]]\n" : "[%s]\n", path);
    write_table(table, path, out);
}

static void write_table(const struct config_value *table, const char *path, struct buf *out)
{
    for (const struct config_member *member = table->first; member; member = member->next) {
        if (takes_headers(member->value))
            continue;
        buf_addf(out, "%s = ", member->key->text);
        write_inline(member->value, out);
        buf_addc(out, '\n');
    }
    for (const struct config_member *member = table->first; member; member = member->next) {
        const struct config_value *value = member->value;
        if (!takes_headers(value) || out->len > CONFIG_MAX_WRITTEN_BYTES)
            continue;
        AUTO_FREE char *within = xasprintf("%s%s%s", path, *path ? "." : "", member->key->text);
        if (value->kind == CONFIG_MAP)
            write_section(value, within, false, out);
        else
            for (const struct config_member *item = value->first; item; item = item->next)
                write_section(item->value, within, true, out);
    }
}

static bool write_document(const struct config_document *document, struct buf *out)
{
    write_table(document->root, "", out);
    buf_adds(out, out->len > 0 ? "" : "\n");
    return out->len <= CONFIG_MAX_WRITTEN_BYTES;
}

static struct config_value *new_key(struct arena *arena, const char *name)
{
    bool is_bare = *name && !name[strspn(name, BARE_KEY)];
    return is_bare ? config_value_new_text(arena, name, strlen(name))
                   : config_json.new_key(arena, name);
}

const struct config_format config_toml = {
    .read = read_document,
    .write = write_document,
    .new_key = new_key,
    .new_scalar = config_value_new_literal,
};
