#include "metric/parse/printed_dict.h"

#include "base/text.h"
#include "metric/parse/numeral.h"

#define MAX_DICT_DEPTH 16

/* The dotted name of the member being read. `len` goes on counting when `text` is full. */
struct key_path {
    char text[METRIC_MAX_NAME];
    size_t len;
};

static void path_add(struct key_path *path, char c)
{
    if (path->len < sizeof path->text)
        path->text[path->len] = c;
    path->len++;
}

static void path_add_code_point(struct key_path *path, unsigned code_point)
{
    char text[TEXT_LONGEST_CHARACTER];
    size_t len = text_encode(code_point, text);
    for (size_t i = 0; i < len; i++)
        path_add(path, text[i]);
}

/* Consumes what follows a backslash. An escape that has no place in a name yields NUL, which makes
 * the name invalid. */
static unsigned take_escape(struct span *key)
{
    char kind = *key->at++;
    if (kind != 'u')
        return is_one_of(kind, "\"'\\/") ? (unsigned)kind : 0;
    unsigned code_point = 0;
    for (int i = 0; i < 4; i++, key->at++) {
        char c = lower_case(span_peek(*key, 0));
        if (!is_one_of(c, "0123456789abcdef"))
            return 0;
        code_point = code_point << 4 | (unsigned)(is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return code_point;
}

static void path_add_key(struct key_path *path, struct span key)
{
    if (path->len > 0)
        path_add(path, '.');
    while (key.at < key.end) {
        if (span_take(&key, '\\'))
            path_add_code_point(path, take_escape(&key));
        else
            path_add(path, *key.at++);
    }
}

/* Consumes the string that starts `text`, or everything if it never closes. In `inside`, every
 * backslash has a byte after it. */
static bool take_string(struct span *text, struct span *inside)
{
    char quote = *text->at++;
    inside->at = text->at;
    while (text->at < text->end) {
        inside->end = text->at;
        char c = *text->at++;
        if (c == quote)
            return true;
        if (c == '\\' && text->at < text->end)
            text->at++;
    }
    return false;
}

/* Python's keys may be bare, as class numbers are. */
static bool take_key(struct span *text, struct span *key)
{
    if (is_quote(span_peek(*text, 0)))
        return take_string(text, key);
    size_t len = span_skip(text, is_word);
    *key = (struct span){ text->at - len, text->at };
    return len > 0;
}

static bool ends_member(struct span text)
{
    return is_one_of(span_peek(text, 0), ",}");
}

/* Consumes the rest of a member, whatever it holds. */
static void skip_value(struct span *text)
{
    size_t depth = 0;
    while (text->at < text->end && (depth > 0 || !ends_member(*text))) {
        struct span ignored;
        char c = *text->at;
        if (is_quote(c)) {
            take_string(text, &ignored);
            continue;
        }
        if (c == '{' || c == '[' || c == '(')
            depth++;
        else if (depth > 0 && (c == '}' || c == ']' || c == ')'))
            depth--;
        text->at++;
    }
}

static void scan_number(const char *member, struct span *text, const struct key_path *path,
                        struct line_values *values)
{
    /* In a dict a comma always ends the number, even before a digit. */
    struct span value = { .at = text->at };
    skip_value(text);
    value.end = text->at;

    /* A number with nothing after it may have been cut short. */
    double number;
    if (!ends_member(*text) || path->len > sizeof path->text || !numeral_parse(value, &number))
        return;
    struct metric_value *added =
        line_values_add(values, (struct span){ path->text, path->text + path->len }, number);
    if (added)
        added->text = (struct span){ member, text->at };
}

static bool scan_members(struct span *text, struct key_path *path, int depth,
                         struct line_values *values)
{
    size_t parent_len = path->len;
    do {
        struct span key;
        span_skip(text, is_blank);
        const char *member = text->at;
        if (!take_key(text, &key))
            break;
        span_skip(text, is_blank);
        if (!span_take(text, ':'))
            return false;
        span_skip(text, is_blank);

        path->len = parent_len;
        path_add_key(path, key);
        if (depth == MAX_DICT_DEPTH || !span_take(text, '{'))
            scan_number(member, text, path, values);
        else if (!scan_members(text, path, depth + 1, values))
            return false;
        span_skip(text, is_blank);
    } while (span_take(text, ','));
    return span_take(text, '}');
}

bool printed_dict_starts(struct span text)
{
    if (!span_take(&text, '{'))
        return false;
    span_skip(&text, is_blank);
    return is_quote(span_peek(text, 0));
}

void printed_dict_scan(struct span *text, struct line_values *values)
{
    struct key_path path = { 0 };
    if (span_take(text, '{'))
        scan_members(text, &path, 1, values);
}
