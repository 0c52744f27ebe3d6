/* Finds the mistakes that show without any values, such as a string compared with a number. */
#include "spec/expr/term.h"

#define TEXT EXPR_KIND(EXPR_TEXT)
#define LIST EXPR_KIND(EXPR_LIST)
#define MAP EXPR_KIND(EXPR_MAP)
#define TRUTH EXPR_KIND(EXPR_BOOL)
#define AMOUNT (EXPR_KIND(EXPR_INT) | EXPR_KIND(EXPR_REAL))

void term_record_error(struct error *err, const struct node *node, const char *at,
                       const char *format, ...)
{
    AUTO(buf_free) struct buf message = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&message, format, args);
    va_end(args);
    size_t place = 1;
    for (const char *c = node->text; c < at; c++)
        place += (*c & 0xc0) != 0x80;
    node_record_error(err, node, node->location, "at character %zu, %s", place, buf_str(&message));
}

static const char *describe(unsigned kinds)
{
    if (kinds & AMOUNT)
        return "a number";
    if (kinds & TEXT)
        return "a string";
    if (kinds & TRUTH)
        return "True or False";
    return kinds & LIST ? "a list" : kinds & MAP ? "a map" : "None";
}

static int need(const struct expr_term *term, unsigned kinds, const char *what, struct error *err)
{
    if (term->kinds & kinds)
        return 0;
    return term_error(err, term->node, term->source.at, "%.*s is %s; use %s here",
                      TERM_QUOTE(term->source), describe(term->kinds), what);
}

/* `comparable` has the kinds that the comparison is defined for. */
static int check_comparable(const struct expr_term *a, const struct expr_term *b,
                            unsigned comparable, struct error *err)
{
    unsigned like_a = a->kinds & EXPR_NUMBERS ? a->kinds | EXPR_NUMBERS : a->kinds;
    if (like_a & b->kinds & comparable)
        return 0;
    if (a->kinds == MAP || b->kinds == MAP)
        return need(a->kinds == MAP ? a : b, 0, "one of its members, after a dot,", err);
    if (like_a & b->kinds)
        return need(a, comparable, "a number or a string", err);
    const char *remedy = "compare values of one kind";
    if (b->op == TERM_CONSTANT || a->op == TERM_CONSTANT) {
        const struct expr_term *constant = b->op == TERM_CONSTANT ? b : a;
        unsigned other = constant == b ? a->kinds : b->kinds;
        if (constant->kinds == TEXT && other & EXPR_NUMBERS)
            remedy = "write a number, True or False without quotes";
        else if (other & TEXT)
            remedy = "write a string in quotes";
    }
    return term_error(err, a->node, MIN(a->source.at, b->source.at),
                      "%.*s is %s and %.*s is %s; %s", TERM_QUOTE(a->source), describe(a->kinds),
                      TERM_QUOTE(b->source), describe(b->kinds), remedy);
}

static int check_in(const struct expr_term *part, const struct expr_term *whole, struct error *err)
{
    if (whole->op != TERM_LIST)
        return need(whole, LIST | (part->kinds & TEXT), "a list, such as [1, 2],", err);
    /* A list may have items that the value cannot equal, as long as it can equal one. */
    int status = 0;
    for (size_t i = whole->count; i-- > 0;) {
        status = check_comparable(part, whole->args[i], ~MAP, err);
        if (status == 0)
            break;
    }
    return status;
}

int term_infer_kinds(struct expr_term *term, struct error *err)
{
    const struct expr_term *const *args = term->args;
    term->kinds = TRUTH;
    switch (term->op) {
    case TERM_CONSTANT:
    case TERM_NAME:
    case TERM_NOT:
    case TERM_IS_NONE:
        return 0;
    case TERM_LIST:
        term->kinds = LIST;
        return 0;
    case TERM_INDEX:
        term->kinds = EXPR_ANY_KIND;
        if (need(args[0], LIST, "a list", err) < 0)
            return -1;
        return need(args[1], EXPR_NUMBERS, "a whole number", err);
    case TERM_IF:
    case TERM_AND:
    case TERM_OR:
        term->kinds = args[term->count - 2]->kinds | args[term->count - 1]->kinds;
        return 0;
    case TERM_IN:
        return check_in(args[0], args[1], err);
    case TERM_EQUAL:
        return check_comparable(args[0], args[1], ~MAP, err);
    case TERM_LESS:
    case TERM_AT_MOST:
        return check_comparable(args[0], args[1], EXPR_NUMBERS | TEXT, err);
    case TERM_LEN:
        term->kinds = AMOUNT;
        return need(args[0], LIST | TEXT, "a list or a string", err);
    case TERM_MIN:
    case TERM_MAX:
        term->kinds = args[0]->op == TERM_LIST && args[0]->count > 0 ? 0 : EXPR_ANY_KIND;
        for (size_t i = 0; i < args[0]->count; i++)
            term->kinds |= args[0]->args[i]->kinds;
        return need(args[0], LIST, "a list or several values", err);
    case TERM_ADD:
    case TERM_SUBTRACT:
    case TERM_MULTIPLY:
    case TERM_DIVIDE:
    case TERM_FLOOR_DIVIDE:
    case TERM_MODULO:
    case TERM_POWER:
    case TERM_NEGATE:
    case TERM_ABS:
        break;
    }
    term->kinds = AMOUNT;
    for (size_t i = 0; i < term->count; i++)
        if (need(args[i], EXPR_NUMBERS, "a number", err) < 0)
            return -1;
    return 0;
}
