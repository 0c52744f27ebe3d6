#include "yaml/syntax.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define NEARBY_LINES 3
#define ESCAPE_LEN ((size_t)6) /* of \ud83d */

struct location syntax_location(const struct document_input *input, yaml_mark_t mark)
{
    if (!input->has_lines)
        return (struct location){ .origin = input->origin };
    return (struct location){ input->origin, (int)mark.line + 1, (int)mark.column + 1 };
}

static yaml_mark_t mark_at(const struct document_input *input, size_t offset)
{
    yaml_mark_t mark = { 0 };
    for (size_t at = 0; at < MIN(offset, input->len); at++) {
        bool line_ends = input->text[at] == '\n';
        mark.line += line_ends;
        mark.column = line_ends ? 0 : mark.column + 1;
    }
    return mark;
}

static void add_line(struct buf *out, const struct document_input *input, size_t line)
{
    for (size_t at = 0, current = 0; at < input->len && current <= line; at++) {
        if (input->text[at] == '\n')
            current++;
        else if (current == line && input->text[at] != '\0')
            buf_addc(out, input->text[at]);
    }
}

/* Some editors allow these comments in JSON. YAML reads one as text, and fails only a few lines
 * later. */
static bool has_c_comment(const struct document_input *input, size_t last_line)
{
    for (size_t number = last_line - MIN(last_line, NEARBY_LINES); number <= last_line; number++) {
        AUTO(buf_free) struct buf line = { 0 };
        add_line(&line, input, number);
        const char *start = buf_str(&line) + strspn(buf_str(&line), " \t");
        if (text_after(start, "//") || text_after(start, "/* "))
            return true;
    }
    return false;
}

static const char *guess_remedy(const yaml_parser_t *parser, const char *line)
{
    const char *context = parser->context ? parser->context : "";
    if (strstr(line, "```") == line)
        return "remove the Markdown fences around the file";
    if (line[strspn(line, " ")] == '\t' && !strstr(context, "flow"))
        return "indent with spaces, not tabs";
    if (strstr(context, "flow") && strstr(line, "${"))
        return "between brackets or braces, put a word with a placeholder in quotes";
    if (strstr(context, "flow"))
        return "look for a missing comma, bracket or brace";
    if (strstr(parser->problem, "escape") || strstr(parser->problem, "hexdecimal"))
        return "put text that has backslashes in single quotes";
    if (strstr(context, "quoted"))
        return "close the quote";
    if (strstr(parser->problem, "mapping values"))
        return "quote text that holds \": \", or line the key up with those above it";
    return "check the indentation, and quote text that starts with punctuation";
}

static void record_parser_error(const yaml_parser_t *parser, const struct document_input *input,
                                struct error *err)
{
    if (!parser->problem) {
        error_record(err, ERR_SYSTEM, "%s: the YAML parser ran out of memory", input->origin);
        return;
    }
    AUTO(buf_free) struct buf message = { 0 };
    if (parser->error == YAML_READER_ERROR) {
        location_add(&message, syntax_location(input, mark_at(input, parser->problem_offset)));
        buf_addf(&message, ": not text: %s; save it as plain UTF-8",
                 parser->problem_value == 0 ? "found a NUL byte" : parser->problem);
    } else {
        AUTO(buf_free) struct buf line = { 0 };
        add_line(&line, input, parser->problem_mark.line);
        location_add(&message, syntax_location(input, parser->problem_mark));
        buf_addf(&message, ": not valid YAML: %s", parser->problem);
        if (input->has_lines && parser->context &&
            parser->context_mark.line != parser->problem_mark.line)
            buf_addf(&message, " %s from line %zu", parser->context, parser->context_mark.line + 1);
        const char *no_break_space =
            memmem(input->text, input->len, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
        size_t no_break_line =
            no_break_space ? mark_at(input, (size_t)(no_break_space - input->text)).line : SIZE_MAX;
        if (no_break_line <= parser->problem_mark.line)
            buf_addf(&message,
                     "; line %zu has a no-break space, which YAML does not take for a space",
                     no_break_line + 1);
        buf_addf(&message, "; %s",
                 has_c_comment(input, parser->problem_mark.line)
                     ? "start a comment with #, not with // or /*"
                     : guess_remedy(parser, buf_str(&line)));
    }
    error_record(err, ERR_INVALID, "%s", buf_str(&message));
}

/* libyaml compares each %TAG with all before it, so a file full of them would take minutes. */
static bool has_too_many_directives(const char *text)
{
    size_t count = 0;
    for (const char *at = text; (at = strchr(at, '%')); at++)
        count += text_after(at, "%TAG") != NULL;
    return count > DOCUMENT_MAX_KEYS;
}

int syntax_start(yaml_parser_t *parser, const char *text, size_t len, const char *origin,
                 struct error *err)
{
    if (has_too_many_directives(text))
        return error_set(err, ERR_INVALID, "%s: over the limit of %d %%TAG directives; remove them",
                         origin, DOCUMENT_MAX_KEYS);
    if (!yaml_parser_initialize(parser))
        return error_set(err, ERR_SYSTEM, "start the YAML parser");
    yaml_parser_set_input_string(parser, (const unsigned char *)text, len);
    return 0;
}

int syntax_next_event(yaml_parser_t *parser, const struct document_input *input,
                      yaml_event_t *event, struct error *err)
{
    yaml_event_delete(event);
    if (yaml_parser_parse(parser, event))
        return 0;
    record_parser_error(parser, input, err);
    return -1;
}

static unsigned long escaped_unit(const char *escape)
{
    char digits[5] = { 0 };
    memcpy(digits, escape + 2, 4);
    return strtoul(digits, NULL, 16);
}

/* Appends one escape sequence of a valid JSON string, and returns its length in the input. */
static size_t adapt_escape(struct buf *out, const char *escape)
{
    unsigned long high = escape[1] == 'u' ? escaped_unit(escape) : 0;
    if (high < 0xd800 || high > 0xdbff) {
        buf_add(out, escape, 2);
        return 2;
    }
    unsigned long low = escaped_unit(escape + ESCAPE_LEN);
    buf_addf(out, "\\U%08lx", 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00));
    return 2 * ESCAPE_LEN;
}

void syntax_adapt_json(struct buf *out, const char *text, size_t len)
{
    if (len == 0)
        return;
    AUTO_JSON json_t *json = json_loadb(text, len, 0, NULL);
    if (!json) {
        buf_add(out, text, len);
        return;
    }
    for (size_t at = 0; at < len;) {
        if (text[at] == '\\') {
            at += adapt_escape(out, text + at);
        } else {
            buf_addc(out, text[at] == '\t' ? ' ' : text[at]);
            at++;
        }
    }
}
