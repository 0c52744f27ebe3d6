#include "spec/expr/tokens.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Each comes before any that it starts with. One with a remedy is a mistake. */
static const struct {
    const char *text;
    const char *remedy;
} symbols[] = {
    { "===", "write ==" },
    { "!==", "write !=" },
    { "==", NULL },
    { "=<", "write <=" },
    { "=>", "write >=, or for \"a implies b\" write `not a or b`" },
    { "=", "write == to compare" },
    { "!=", NULL },
    { "!", "write `not`" },
    { "<>", "write !=" },
    { "<<", "multiply by a power of 2" },
    { ">>", "divide by a power of 2 with //" },
    { "<=", NULL },
    { ">=", NULL },
    { "&&", "write `and`" },
    { "&", "write `and`" },
    { "||", "write `or`" },
    { "|", "write `or`" },
    { "^", "write ** for a power" },
    { "${", "write the name alone, without ${}" },
    { "≤", "write <=" },
    { "≥", "write >=" },
    { "≠", "write !=" },
    { "×", "write *" },
    { "−", "write a plain -" },
    { "–", "write a plain -" },
    { "“", "write straight quotes" },
    { "”", "write straight quotes" },
    { "‘", "write straight quotes" },
    { "’", "write straight quotes" },
    { "**", NULL },
    { "//", NULL },
};

static const char *const keywords[] = { "and", "or", "not", "in", "is", "if", "else" };

/* YAML's spellings stand beside Python's, because the parameters' values are written in them. */
static const struct {
    const char *text;
    struct expr_value value;
} constants[] = {
    { "True", { EXPR_BOOL, .integer = 1 } },  { "true", { EXPR_BOOL, .integer = 1 } },
    { "False", { EXPR_BOOL, .integer = 0 } }, { "false", { EXPR_BOOL, .integer = 0 } },
    { "None", { .kind = EXPR_NONE } },        { "null", { .kind = EXPR_NONE } },
};

/* A name may hold any character beyond ASCII but those that stand for a space or a symbol. */
static bool starts_name(const char *at)
{
    if ((unsigned char)*at < 0x80)
        return is_alpha(*at) || *at == '_';
    for (size_t i = 0; i < ARRAY_LEN(symbols); i++)
        if (text_after(at, symbols[i].text))
            return false;
    return !text_after(at, NO_BREAK_SPACE);
}

static bool continues_name(const char *at)
{
    return starts_name(at) || is_digit(*at);
}

static const char *name_end(const char *at, const struct expr_scope *scope)
{
    const char *end = at;
    while (continues_name(end) || (*end == '.' && continues_name(end + 1)) ||
           (!scope->names && (*end == '@' || (*end == '/' && starts_name(end + 1)))))
        end++;
    for (size_t i = 0; scope->names && i < scope->count; i++) {
        const char *rest = text_after(at, scope->names[i].name);
        if (rest && rest > end && !continues_name(rest))
            end = rest;
    }
    return end;
}

/* Skips white space and comments. */
static const char *skip_space(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (*at == '#')
            at += strcspn(at, "\n");
        else if (text_after(at, NO_BREAK_SPACE))
            at += strlen(NO_BREAK_SPACE);
        else
            return at;
    }
}

static void read_word(const struct expr_scope *scope, struct arena *arena, struct token *token)
{
    token->source.end = name_end(token->source.at, scope);
    token->kind = TOKEN_NAME;
    token->value.text = arena_strndup(arena, token->source.at, span_len(token->source));
    for (size_t i = 0; i < ARRAY_LEN(keywords); i++)
        if (span_equals(token->source, keywords[i]))
            token->kind = TOKEN_SYMBOL;
    for (size_t i = 0; i < ARRAY_LEN(constants); i++)
        if (span_equals(token->source, constants[i].text))
            *token = (struct token){ TOKEN_CONSTANT, token->source, constants[i].value };
}

static int read_number(const struct node *node, struct token *token, struct error *err)
{
    AUTO(buf_free) struct buf digits = { 0 };
    const char *c = token->source.at;
    for (; is_word(*c) || *c == '.' || (is_one_of(*c, "+-") && lower_case(c[-1]) == 'e'); c++)
        if (*c != '_' || !is_digit(c[-1]) || !is_digit(c[1]))
            buf_addc(&digits, *c);
    token->source.end = c;
    token->kind = TOKEN_CONSTANT;
    token->value.kind = EXPR_INT;
    if (number_parse_int(buf_str(&digits), &token->value.integer))
        return 0;
    char *end;
    token->value = expr_real(strtod(buf_str(&digits), &end));
    if (*end || strpbrk(buf_str(&digits), "xX") || isinf(token->value.real))
        return term_error(err, node, token->source.at,
                          "%.*s is not a number; write one such as 20, 0.5 or 1e6, with no unit",
                          TERM_QUOTE(token->source));
    return 0;
}

/* Reads a string, or a name in backquotes. */
static int read_quoted(const struct node *node, struct arena *arena, struct token *token,
                       struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    char quote = *token->source.at;
    const char *c = token->source.at + 1;
    for (; *c != quote; c++) {
        if (!*c)
            return term_error(err, node, token->source.at, "this %c is never closed; add another",
                              quote);
        if (*c != '\\' || quote == '`')
            buf_addc(&text, *c);
        else if (is_one_of(*++c, "\\'\"nt"))
            buf_addc(&text, *c == 'n' ? '\n' : *c == 't' ? '\t' : *c);
        else
            return term_error(err, node, c - 1, "unknown escape; write \\\\ for a backslash");
    }
    if (quote == '`' && text.len == 0)
        return term_error(err, node, token->source.at, "the name is empty; write one");
    token->source.end = c + 1;
    token->kind = quote == '`' ? TOKEN_NAME : TOKEN_CONSTANT;
    token->value = (struct expr_value){ EXPR_TEXT, .text = arena_strdup(arena, buf_str(&text)) };
    return 0;
}

static int read_symbol(const struct node *node, struct token *token, struct error *err)
{
    const char *at = token->source.at;
    token->kind = TOKEN_SYMBOL;
    for (size_t i = 0; i < ARRAY_LEN(symbols); i++) {
        token->source.end = text_after(at, symbols[i].text);
        if (token->source.end && symbols[i].remedy)
            return term_error(err, node, at, "%s is not valid here; %s", symbols[i].text,
                              symbols[i].remedy);
        if (token->source.end)
            return 0;
    }
    token->source.end = at + 1;
    if (is_one_of(*at, "<>+-*/%()[]{},"))
        return 0;
    return term_error(
        err, node, at,
        "%c has no meaning here; remove it, or put a name that holds it in backquotes", *at);
}

int token_read(const struct node *node, const char *at, const struct expr_scope *scope,
               struct arena *arena, struct token *out, struct error *err)
{
    at = skip_space(at);
    *out = (struct token){ .kind = TOKEN_END, .source = { at, at } };
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return read_number(node, out, err);
    if (is_quote(*at) || *at == '`')
        return read_quoted(node, arena, out, err);
    if (starts_name(at))
        read_word(scope, arena, out);
    else if (*at)
        return read_symbol(node, out, err);
    return 0;
}
