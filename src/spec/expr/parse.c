/* A recursive descent through Python's levels of precedence. Each function returns the term that it
 * read, or NULL after recording an error. */
#include "spec/expr/tokens.h"
#include "yaml/expect.h"

#include <assert.h>

struct parser {
    const struct expr_scope *scope;
    struct arena *arena;
    struct expr *expr;
    const struct node *node;
    struct token token;  /* the next one */
    const char *read_to; /* the end of the one before */
    bool failed;         /* the token is then TOKEN_END, so that every loop ends */
    size_t depth;
    size_t terms;
    size_t items;
    struct error *err;
};

struct spelling {
    const char *text;
    enum term_op op;
};

typedef struct expr_term *parse_level(struct parser *parser);

static parse_level parse_choice, parse_signed;

/* Ends the parse, after an error has been recorded. */
static void *give_up(struct parser *parser)
{
    parser->failed = true;
    parser->token = (struct token){ .source = { parser->read_to, parser->read_to } };
    return NULL;
}

/* Keeps the first error, which is the one that the user can act on. */
static PRINTF(3) void *fail(struct parser *parser, const char *at, const char *format, ...)
{
    AUTO(buf_free) struct buf message = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&message, format, args);
    va_end(args);
    if (!parser->failed)
        term_record_error(parser->err, parser->node, at, "%s", buf_str(&message));
    return give_up(parser);
}

static void *fail_expecting(struct parser *parser, const char *what)
{
    struct span got = parser->token.source;
    if (parser->token.kind == TOKEN_END)
        return fail(parser, got.at, "the condition ends too early; add %s", what);
    return fail(parser, got.at, "expected %s, got %.*s", what, TERM_QUOTE(got));
}

static void advance(struct parser *parser)
{
    parser->read_to = parser->token.source.end;
    if (parser->failed || token_read(parser->node, parser->read_to, parser->scope, parser->arena,
                                     &parser->token, parser->err) < 0)
        give_up(parser);
}

static bool take(struct parser *parser, const char *symbol)
{
    bool found = parser->token.kind == TOKEN_SYMBOL && span_equals(parser->token.source, symbol);
    if (found)
        advance(parser);
    return found;
}

/* Makes a term that reaches from `at` to the last token taken. */
static struct expr_term *make(struct parser *parser, enum term_op op, const char *at,
                              struct expr_term *const *args, size_t count)
{
    if (parser->failed)
        return NULL;
    struct expr_term *term = arena_alloc(parser->arena, sizeof(*term));
    *term = (struct expr_term){
        .op = op, .count = count, .size = 1, .node = parser->node, .source = { at, parser->read_to }
    };
    term->args = arena_alloc(parser->arena, count * sizeof(struct expr_term *));
    for (size_t i = 0; i < count; i++) {
        assert(args[i]); /* An operand is missing only after a failure. */
        term->args[i] = args[i];
        term->size += args[i]->size;
        term->needs = MAX(term->needs, args[i]->needs);
    }
    if (++parser->terms > EXPR_MAX_TERMS || term->size > EXPR_MAX_TERMS)
        return fail(parser, at, "over the limit of %d terms; shorten it", EXPR_MAX_TERMS);
    return term_infer_kinds(term, parser->err) < 0 ? give_up(parser) : term;
}

/* `sizeof` does not evaluate the arguments, so each is evaluated once. */
#define MAKE(parser, op, at, ...)                                                                  \
    make(parser, op, at, (struct expr_term *[]){ __VA_ARGS__ },                                    \
         ARRAY_LEN(((struct expr_term *[]){ __VA_ARGS__ })))

static struct expr_term *parse_nested(struct parser *parser, parse_level *level)
{
    if (++parser->depth > EXPR_MAX_DEPTH)
        return fail(parser, parser->token.source.at, "nested more than %d deep; simplify it",
                    EXPR_MAX_DEPTH);
    struct expr_term *term = level(parser);
    parser->depth--;
    return term;
}

/* Reads up to `close`. Within parentheses, one item without a comma is not a list. */
static struct expr_term *parse_items(struct parser *parser, const char *at, const char *close)
{
    AUTO_FREE struct expr_term **items = NULL;
    size_t count = 0;
    bool has_comma = true;
    while (!parser->failed && !take(parser, close)) {
        if (!has_comma)
            return fail_expecting(parser, close);
        PUSH(items, count, parse_nested(parser, parse_choice));
        has_comma = take(parser, ",");
    }
    if (count == 1 && !has_comma && *close == ')')
        return items[0];
    struct expr_term *list = make(parser, TERM_LIST, at, items, count);
    if (list)
        list->index = parser->items;
    parser->items += count;
    return list;
}

static struct expr_term *parse_call(struct parser *parser, struct token name)
{
    static const struct spelling functions[] = {
        { "abs", TERM_ABS }, { "len", TERM_LEN }, { "min", TERM_MIN }, { "max", TERM_MAX }
    };
    for (size_t i = 0; i < ARRAY_LEN(functions); i++)
        if (span_equals(name.source, functions[i].text))
            return MAKE(parser, functions[i].op, name.source.at,
                        parse_items(parser, parser->read_to - 1, ")"));
    return fail(parser, name.source.at, "%.*s cannot be called; use abs, len, min or max",
                TERM_QUOTE(name.source));
}

static void *fail_unknown_name(struct parser *parser, struct token name)
{
    const struct expr_scope *scope = parser->scope;
    const char *typed = name.value.text;
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = typed };
    for (const struct expr_name *other = scope->names; other < scope->names + scope->count;
         other++) {
        alternatives_offer(&known, other->name);
        for (size_t i = 0; i < json_array_size(other->values); i++)
            if (text_equal(json_string_value(json_array_get(other->values, i)), typed))
                return fail(parser, name.source.at,
                            "%.200s is a value of %s; write it in quotes, as '%.200s'", typed,
                            other->name, typed);
    }
    return fail(parser, name.source.at, "%.200s is not a %s; %.500s", typed, scope->noun,
                alternatives_remedy(&known));
}

static struct expr_term *make_name(struct parser *parser, struct token name)
{
    struct expr_name known = { .kinds = parser->scope->names ? 0 : EXPR_KIND(EXPR_REAL) };
    for (size_t i = 0; parser->scope->names && i < parser->scope->count; i++)
        if (text_equal(parser->scope->names[i].name, name.value.text))
            known = parser->scope->names[i];
    if (!known.kinds)
        return fail_unknown_name(parser, name);
    struct expr *expr = parser->expr;
    size_t index = 0;
    while (index < expr->name_count && !text_equal(expr->names[index], name.value.text))
        index++;
    if (index == EXPR_MAX_NAMES)
        return fail(parser, name.source.at, "over the limit of %d names; use fewer",
                    EXPR_MAX_NAMES);
    if (index == expr->name_count)
        expr->names[expr->name_count++] = name.value.text;
    struct expr_term *term = make(parser, TERM_NAME, name.source.at, NULL, 0);
    if (term) {
        term->index = index;
        term->kinds = known.kinds;
        term->needs = known.order + 1;
    }
    return term;
}

static struct expr_term *parse_atom(struct parser *parser)
{
    static const char *const brackets[][2] = { { "(", ")" }, { "[", "]" }, { "{", "}" } };
    struct token token = parser->token;
    for (size_t i = 0; i < ARRAY_LEN(brackets); i++)
        if (take(parser, brackets[i][0]))
            return parse_items(parser, token.source.at, brackets[i][1]);
    if (token.kind != TOKEN_NAME && token.kind != TOKEN_CONSTANT)
        return fail_expecting(parser, "a name or a value");
    advance(parser);
    if (token.kind == TOKEN_NAME)
        return take(parser, "(") ? parse_call(parser, token) : make_name(parser, token);
    struct expr_term *term = make(parser, TERM_CONSTANT, token.source.at, NULL, 0);
    if (term) {
        term->constant = token.value;
        term->kinds = EXPR_KIND(token.value.kind);
    }
    return term;
}

static struct expr_term *parse_power(struct parser *parser)
{
    const char *at = parser->token.source.at;
    struct expr_term *term = parse_atom(parser);
    while (take(parser, "[")) {
        struct expr_term *index = parse_nested(parser, parse_choice);
        term = take(parser, "]") ? MAKE(parser, TERM_INDEX, at, term, index)
                                 : fail_expecting(parser, "]");
    }
    if (take(parser, "**"))
        return MAKE(parser, TERM_POWER, at, term, parse_nested(parser, parse_signed));
    return term;
}

static struct expr_term *parse_signed(struct parser *parser)
{
    const char *at = parser->token.source.at;
    if (take(parser, "-"))
        return MAKE(parser, TERM_NEGATE, at, parse_nested(parser, parse_signed));
    return take(parser, "+") ? parse_nested(parser, parse_signed) : parse_power(parser);
}

/* Reads operands with operators between them, which group from the left. The last spelling has no
 * text. */
static struct expr_term *parse_series(struct parser *parser, parse_level *operand,
                                      const struct spelling *operators)
{
    const char *at = parser->token.source.at;
    struct expr_term *term = operand(parser);
    for (;;) {
        const struct spelling *next = operators;
        while (next->text && !take(parser, next->text))
            next++;
        if (!next->text)
            return term;
        term = MAKE(parser, next->op, at, term, operand(parser));
    }
}

static struct expr_term *parse_product(struct parser *parser)
{
    static const struct spelling operators[] = { { "*", TERM_MULTIPLY },
                                                 { "/", TERM_DIVIDE },
                                                 { "//", TERM_FLOOR_DIVIDE },
                                                 { "%", TERM_MODULO },
                                                 { 0 } };
    return parse_series(parser, parse_signed, operators);
}

static struct expr_term *parse_sum(struct parser *parser)
{
    static const struct spelling operators[] = { { "+", TERM_ADD }, { "-", TERM_SUBTRACT }, { 0 } };
    return parse_series(parser, parse_product, operators);
}

static const struct relation {
    const char *text;
    enum term_op op;
    bool swapped;
    bool negated;
} relations[] = {
    { "==", TERM_EQUAL, false, false },   { "!=", TERM_EQUAL, false, true },
    { "<", TERM_LESS, false, false },     { ">", TERM_LESS, true, false },
    { "<=", TERM_AT_MOST, false, false }, { ">=", TERM_AT_MOST, true, false },
    { "in", TERM_IN, false, false },      { "not", TERM_IN, false, true },
    { "is", TERM_IS_NONE, false, false },
};

static bool take_relation(struct parser *parser, struct relation *out)
{
    for (size_t i = 0; i < ARRAY_LEN(relations); i++) {
        if (!take(parser, relations[i].text))
            continue;
        *out = relations[i];
        if (out->op == TERM_IS_NONE)
            out->negated = take(parser, "not");
        if (out->op == TERM_IN && out->negated && !take(parser, "in"))
            fail_expecting(parser, "`in`");
        return true;
    }
    return false;
}

static bool is_none(const struct expr_term *term)
{
    return term && term->op == TERM_CONSTANT && term->constant.kind == EXPR_NONE;
}

static struct expr_term *make_comparison(struct parser *parser, struct relation relation,
                                         const char *at, struct expr_term *a, struct expr_term *b)
{
    struct expr_term *term;
    if ((relation.op == TERM_IS_NONE || relation.op == TERM_EQUAL) && (is_none(a) || is_none(b)))
        term = MAKE(parser, TERM_IS_NONE, at, is_none(a) ? b : a);
    else if (relation.op == TERM_IS_NONE)
        term = fail(parser, at, "`is` compares only with None; write == or !=");
    else
        term = MAKE(parser, relation.op, at, relation.swapped ? b : a, relation.swapped ? a : b);
    return relation.negated ? MAKE(parser, TERM_NOT, at, term) : term;
}

static struct expr_term *parse_comparison(struct parser *parser)
{
    const char *start = parser->token.source.at;
    const char *at = start;
    struct expr_term *left = parse_sum(parser);
    struct expr_term *chain = NULL;
    for (struct relation relation; take_relation(parser, &relation);) {
        const char *right_at = parser->token.source.at;
        struct expr_term *right = parse_sum(parser);
        struct expr_term *link = make_comparison(parser, relation, at, left, right);
        chain = chain ? MAKE(parser, TERM_AND, start, chain, link) : link;
        left = right;
        at = right_at;
    }
    return chain ? chain : left;
}

static struct expr_term *parse_not(struct parser *parser)
{
    const char *at = parser->token.source.at;
    if (take(parser, "not"))
        return MAKE(parser, TERM_NOT, at, parse_nested(parser, parse_not));
    return parse_comparison(parser);
}

static struct expr_term *parse_and(struct parser *parser)
{
    return parse_series(parser, parse_not, (struct spelling[]){ { "and", TERM_AND }, { 0 } });
}

static struct expr_term *parse_or(struct parser *parser)
{
    return parse_series(parser, parse_and, (struct spelling[]){ { "or", TERM_OR }, { 0 } });
}

static struct expr_term *parse_choice(struct parser *parser)
{
    const char *at = parser->token.source.at;
    struct expr_term *term = parse_or(parser);
    if (!take(parser, "if"))
        return term;
    struct expr_term *condition = parse_or(parser);
    if (!take(parser, "else"))
        return fail_expecting(parser, "`else`");
    return MAKE(parser, TERM_IF, at, condition, term, parse_nested(parser, parse_choice));
}

/* Reads a node's whole text, and joins it to the conditions before it. */
static int read_condition(struct parser *parser, const struct node *node, struct expr_term **all)
{
    if (node->kind != NODE_TEXT)
        return expected(parser->err, node, "a condition, such as \"a < b\", or a list of them");
    parser->node = node;
    parser->token.source.end = node->text;
    advance(parser);
    struct expr_term *term = parse_choice(parser);
    if (parser->token.kind != TOKEN_END)
        fail_expecting(parser, "an operator, such as == or `and`");
    if (!parser->failed && !(term->kinds & EXPR_KIND(EXPR_BOOL)))
        fail(parser, node->text, "%.*s is not true or false; compare it with something",
             TERM_QUOTE(term->source));
    *all = *all ? MAKE(parser, TERM_AND, node->text, *all, term) : term;
    return parser->failed ? -1 : 0;
}

int expr_read(const struct node *node, const struct expr_scope *scope, struct arena *arena,
              const struct expr **out, struct error *err)
{
    struct expr *expr = arena_alloc(arena, sizeof(*expr));
    expr->names = arena_alloc(arena, EXPR_MAX_NAMES * sizeof(char *));
    struct parser parser = { .scope = scope, .arena = arena, .expr = expr, .err = err };
    AUTO(buf_free) struct buf text = { 0 };
    struct expr_term *root = NULL;
    bool is_list = node->kind == NODE_LIST && node->len > 0;
    for (const struct node *item = is_list ? node->first : node; item;
         item = is_list ? item->next : NULL) {
        if (read_condition(&parser, item, &root) < 0)
            return -1;
        buf_addf(&text, node->len > 1 ? "%s(%s)" : "%s%s", text.len ? " and " : "", item->text);
    }
    if (expr->name_count == 0)
        return node_error(err, node, "names no %s, so it is always the same; name one",
                          scope->noun);
    expr->text = arena_strdup(arena, buf_str(&text));
    expr->root = root;
    *out = expr;
    return 0;
}
