#include <math.h>

#include "spec/expr/arithmetic.h"

struct evaluation {
    const struct expr_value *values;
    struct expr_value *items; /* room for the items of all the condition's lists */
};

static struct expr_value evaluate(const struct evaluation *with, const struct expr_term *term);

static struct expr_value boolean(bool truth)
{
    return (struct expr_value){ EXPR_BOOL, .integer = truth };
}

static bool is_known(struct expr_value value)
{
    return value.kind != EXPR_ABSENT && value.kind != EXPR_FAILED;
}

static bool is_true(struct expr_value value)
{
    if (value_is_number(value))
        return value_number(value) != 0;
    return value.kind == EXPR_TEXT ? *value.text != '\0' : value.len > 0;
}

static bool are_equal(struct expr_value a, struct expr_value b)
{
    if (value_is_number(a) && value_is_number(b))
        return value_number(a) == value_number(b);
    if (a.kind != b.kind || a.len != b.len || a.kind == EXPR_MAP)
        return false;
    for (uint32_t i = 0; i < a.len; i++)
        if (!are_equal(a.items[i], b.items[i]))
            return false;
    return a.kind != EXPR_TEXT || strcmp(a.text, b.text) == 0;
}

static struct expr_value is_less(struct expr_value a, struct expr_value b, bool or_equal)
{
    if (value_is_number(a) && value_is_number(b))
        return boolean(value_number(a) < value_number(b) || (or_equal && are_equal(a, b)));
    if (a.kind == EXPR_TEXT && b.kind == EXPR_TEXT)
        return boolean(strcmp(a.text, b.text) < (or_equal ? 1 : 0));
    return value_failed("compares values that have no order");
}

static struct expr_value is_in(struct expr_value part, struct expr_value whole)
{
    if (part.kind == EXPR_TEXT && whole.kind == EXPR_TEXT)
        return boolean(strstr(whole.text, part.text));
    if (whole.kind != EXPR_LIST)
        return value_failed("looks in a value that is not a list");
    for (uint32_t i = 0; i < whole.len; i++)
        if (are_equal(part, whole.items[i]))
            return boolean(true);
    return boolean(false);
}

static struct expr_value item_at(struct expr_value list, struct expr_value index)
{
    if (list.kind != EXPR_LIST || (index.kind != EXPR_INT && index.kind != EXPR_BOOL))
        return value_failed("needs a list and a whole number");
    int64_t at = index.integer < 0 ? index.integer + list.len : index.integer;
    return at >= 0 && at < list.len ? list.items[at] : value_failed("reads past a list's end");
}

static struct expr_value length_of(struct expr_value value)
{
    if (value.kind == EXPR_LIST)
        return expr_int(value.len);
    if (value.kind != EXPR_TEXT)
        return value_failed("takes the length of a value that has none");
    int64_t characters = 0;
    for (const char *c = value.text; *c; c++)
        characters += (*c & 0xc0) != 0x80;
    return expr_int(characters);
}

static struct expr_value extreme_of(struct expr_value list, bool least)
{
    if (list.kind != EXPR_LIST || list.len == 0)
        return value_failed("takes min or max of something other than a list with items");
    struct expr_value best = list.items[0];
    for (uint32_t i = 1; i < list.len; i++) {
        struct expr_value item = list.items[i];
        struct expr_value better = least ? is_less(item, best, false) : is_less(best, item, false);
        if (!is_known(better))
            return better;
        if (better.integer)
            best = item;
    }
    return best;
}

static struct expr_value evaluate_list(const struct evaluation *with, const struct expr_term *term)
{
    struct expr_value *items = with->items + term->index;
    for (size_t i = 0; i < term->count; i++) {
        items[i] = evaluate(with, term->args[i]);
        if (!is_known(items[i]))
            return items[i];
    }
    return (struct expr_value){ EXPR_LIST, (uint32_t)term->count, .items = items };
}

/* An absent value does not matter if the other argument decides the result alone. */
static struct expr_value evaluate_logic(const struct evaluation *with, const struct expr_term *term)
{
    bool decisive = term->op == TERM_OR;
    struct expr_value a = evaluate(with, term->args[0]);
    if (a.kind == EXPR_FAILED || (is_known(a) && is_true(a) == decisive))
        return a;
    struct expr_value b = evaluate(with, term->args[1]);
    return is_known(a) || b.kind == EXPR_FAILED || (is_known(b) && is_true(b) == decisive) ? b : a;
}

static struct expr_value evaluate(const struct evaluation *with, const struct expr_term *term)
{
    /* An operator that needs all its arguments has no result if one of them has none. */
    bool needs_all = term->op == TERM_INDEX || (term->op >= TERM_NOT && term->op != TERM_IS_NONE);
    struct expr_value a = { 0 };
    struct expr_value b = { 0 };
    if (needs_all || term->op == TERM_IF) {
        a = evaluate(with, term->args[0]);
        b = needs_all && term->count > 1 && is_known(a) ? evaluate(with, term->args[1]) : a;
        if (!is_known(b))
            return b;
    }
    switch (term->op) {
    case TERM_CONSTANT:
        return term->constant;
    case TERM_NAME:
        return with->values[term->index];
    case TERM_LIST:
        return evaluate_list(with, term);
    case TERM_INDEX:
        return item_at(a, b);
    case TERM_IF:
        return evaluate(with, term->args[is_true(a) ? 1 : 2]);
    case TERM_AND:
    case TERM_OR:
        return evaluate_logic(with, term);
    case TERM_NOT:
        return boolean(!is_true(a));
    case TERM_IS_NONE:
        a = evaluate(with, term->args[0]);
        return a.kind == EXPR_FAILED ? a : boolean(a.kind == EXPR_NONE || a.kind == EXPR_ABSENT);
    case TERM_IN:
        return is_in(a, b);
    case TERM_EQUAL:
        return boolean(are_equal(a, b));
    case TERM_LESS:
    case TERM_AT_MOST:
        return is_less(a, b, term->op == TERM_AT_MOST);
    case TERM_NEGATE:
        return arithmetic_apply(TERM_MULTIPLY, a, expr_int(-1));
    case TERM_ABS:
        return arithmetic_apply(TERM_MULTIPLY, a,
                                expr_int(value_is_number(a) && value_number(a) < 0 ? -1 : 1));
    case TERM_LEN:
        return length_of(a);
    case TERM_MIN:
    case TERM_MAX:
        return extreme_of(a, term->op == TERM_MIN);
    case TERM_ADD:
    case TERM_SUBTRACT:
    case TERM_MULTIPLY:
    case TERM_DIVIDE:
    case TERM_FLOOR_DIVIDE:
    case TERM_MODULO:
    case TERM_POWER:
        break;
    }
    return arithmetic_apply(term->op, a, b);
}

struct expr_value term_evaluate(const struct expr_term *term, const struct expr_value *values,
                                struct expr_value *items)
{
    return evaluate(&(struct evaluation){ values, items }, term);
}

enum expr_result term_test(const struct expr_term *term, const struct expr_value *values,
                           const char **cause)
{
    struct expr_value items[EXPR_MAX_TERMS];
    struct expr_value result = term_evaluate(term, values, items);
    if (is_known(result))
        return is_true(result) ? EXPR_TRUE : EXPR_FALSE;
    if (result.kind == EXPR_ABSENT)
        return EXPR_UNKNOWN;
    if (cause)
        *cause = result.text;
    return EXPR_ERROR;
}

enum expr_result expr_test(const struct expr *expr, const struct expr_value *values)
{
    return term_test(expr->root, values, NULL);
}

static double number_of(const struct evaluation *with, const struct expr_term *term)
{
    struct expr_value value = evaluate(with, term);
    return value_is_number(value) ? value_number(value) : NAN;
}

static double violation_of(const struct evaluation *with, const struct expr_term *term)
{
    if (term->op == TERM_LESS || term->op == TERM_AT_MOST)
        return number_of(with, term->args[0]) - number_of(with, term->args[1]);
    if (term->op == TERM_NOT)
        return -violation_of(with, term->args[0]);
    if (term->op != TERM_AND && term->op != TERM_OR)
        return NAN;
    double a = violation_of(with, term->args[0]);
    double b = violation_of(with, term->args[1]);
    return term->op == TERM_AND ? fmax(a, b) : fmin(a, b);
}

double expr_violation(const struct expr *expr, const struct expr_value *values)
{
    struct expr_value items[EXPR_MAX_TERMS];
    double violation = violation_of(&(struct evaluation){ values, items }, expr->root);
    return isfinite(violation) ? violation : NAN;
}

struct expr_value expr_value_of(const json_t *json, struct arena *arena)
{
    if (!json)
        return (struct expr_value){ .kind = EXPR_ABSENT };
    if (json_is_null(json))
        return (struct expr_value){ .kind = EXPR_NONE };
    if (json_is_boolean(json))
        return boolean(json_is_true(json));
    if (json_is_integer(json))
        return expr_int(json_integer_value(json));
    if (json_is_real(json))
        return expr_real(json_real_value(json));
    if (json_is_string(json))
        return (struct expr_value){ EXPR_TEXT, .text = json_string_value(json) };
    if (json_is_object(json))
        return (struct expr_value){ EXPR_MAP, .len = (uint32_t)json_object_size(json) };
    size_t len = json_array_size(json);
    struct expr_value *items = arena_alloc(arena, len * sizeof(*items));
    for (size_t i = 0; i < len; i++)
        items[i] = expr_value_of(json_array_get(json, i), arena);
    return (struct expr_value){ EXPR_LIST, (uint32_t)len, .items = items };
}
