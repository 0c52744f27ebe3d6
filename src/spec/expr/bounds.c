/* Rounding never changes the order of two results, so an operation on the ends of two intervals
 * bounds the operation on all that lies between them. */
#include "spec/expr/bounds.h"

#include <math.h>

#include "spec/expr/arithmetic.h"

#define LARGEST_EXACT 0x1p53
#define SLACK 0x1p-50

static bool is_any(struct bounds bounds)
{
    return isnan(bounds.low);
}

static bool is_surely_true(struct bounds bounds)
{
    return bounds.low > 0 || bounds.high < 0;
}

static bool is_surely_false(struct bounds bounds)
{
    return bounds.low == 0 && bounds.high == 0;
}

static struct bounds truth(bool surely, bool surely_not)
{
    return (struct bounds){ surely, !surely_not };
}

static struct bounds widen(struct bounds bounds)
{
    return (struct bounds){ bounds.low - fabs(bounds.low) * SLACK,
                            bounds.high + fabs(bounds.high) * SLACK };
}

/* A condition computes exactly with large integers, which a double only approximates. */
static struct bounds bounds_of_number(double number)
{
    struct bounds bounds = { number, number };
    return !isfinite(number) ? BOUNDS_ANY : fabs(number) < LARGEST_EXACT ? bounds : widen(bounds);
}

struct bounds bounds_of(struct expr_value value)
{
    return value_is_number(value) ? bounds_of_number((double)value_number(value)) : BOUNDS_ANY;
}

struct bounds bounds_join(struct bounds a, struct bounds b)
{
    return is_any(a) || is_any(b) ? BOUNDS_ANY
                                  : (struct bounds){ MIN(a.low, b.low), MAX(a.high, b.high) };
}

/* For an operation that is monotonic in each argument within these bounds. */
static struct bounds at_corners(enum term_op op, struct bounds a, struct bounds b)
{
    struct bounds all = { INFINITY, -INFINITY };
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? a.high : a.low;
        double y = corner & 2 ? b.high : b.low;
        all = bounds_join(all, bounds_of_number(op == TERM_MULTIPLY ? x * y
                                                : op == TERM_POWER  ? pow(x, y)
                                                                    : x / y));
    }
    return all;
}

static struct bounds sum(struct bounds a, struct bounds b)
{
    return bounds_join(bounds_of_number(a.low + b.low), bounds_of_number(a.high + b.high));
}

static struct bounds negate(struct bounds a)
{
    return (struct bounds){ -a.high, -a.low };
}

static struct bounds divide(enum term_op op, struct bounds a, struct bounds b)
{
    if (!is_surely_true(b))
        return BOUNDS_ANY;
    if (op == TERM_MODULO)
        return bounds_join(b, (struct bounds){ 0, 0 });
    struct bounds quotient = at_corners(op, a, b);
    if (op == TERM_DIVIDE)
        return quotient;
    quotient = widen(quotient);
    return (struct bounds){ floor(quotient.low) - (quotient.low == 0), floor(quotient.high) };
}

/* Neither argument is BOUNDS_ANY. For an operator with one argument, they are the same. */
static struct bounds apply(const struct expr_term *term, struct bounds a, struct bounds b)
{
    bool gives_truth = term->kinds == EXPR_KIND(EXPR_BOOL);
    switch (term->op) {
    case TERM_AND:
        return gives_truth ? truth(a.low && b.low, !a.high || !b.high) : bounds_join(a, b);
    case TERM_OR:
        return gives_truth ? truth(a.low || b.low, !a.high && !b.high) : bounds_join(a, b);
    case TERM_NOT:
        return truth(is_surely_false(a), is_surely_true(a));
    case TERM_EQUAL:
        return truth(a.low == b.high && a.high == b.low, a.high < b.low || b.high < a.low);
    case TERM_LESS:
        return truth(a.high < b.low, a.low >= b.high);
    case TERM_AT_MOST:
        return truth(a.high <= b.low, a.low > b.high);
    case TERM_ADD:
        return sum(a, b);
    case TERM_SUBTRACT:
        return sum(a, negate(b));
    case TERM_MULTIPLY:
        return at_corners(term->op, a, b);
    case TERM_DIVIDE:
    case TERM_FLOOR_DIVIDE:
    case TERM_MODULO:
        return divide(term->op, a, b);
    case TERM_POWER:
        return a.low >= 0 ? widen(at_corners(term->op, a, b)) : BOUNDS_ANY;
    case TERM_NEGATE:
        return negate(a);
    case TERM_ABS:
        return (struct bounds){ MAX(MAX(a.low, -a.high), 0), MAX(-a.low, a.high) };
    case TERM_CONSTANT:
    case TERM_NAME:
    case TERM_LIST:
    case TERM_INDEX:
    case TERM_IF:
    case TERM_IS_NONE:
    case TERM_IN:
    case TERM_LEN:
    case TERM_MIN:
    case TERM_MAX:
        break;
    }
    return BOUNDS_ANY;
}

static void add_value(struct buf *residue, struct expr_value value)
{
    buf_addc(residue, (char)value.kind);
    if (value_is_number(value))
        buf_add(residue, &value.integer, sizeof(value.integer));
    else if (value.kind == EXPR_TEXT)
        buf_add(residue, value.text, strlen(value.text) + 1);
    else
        buf_add(residue, &value.len, sizeof(value.len));
    for (uint32_t i = 0; value.kind == EXPR_LIST && i < value.len; i++)
        add_value(residue, value.items[i]);
}

static struct bounds bound(const struct expr_term *term, struct partial_values *partial,
                           struct buf *residue)
{
    if (term->needs <= partial->known) {
        struct expr_value value = term_evaluate(term, partial->values, partial->items);
        if (term->needs > 0)
            add_value(residue, value);
        return bounds_of(value);
    }
    if (term->op == TERM_NAME)
        return partial->bounds[term->index];
    struct bounds a = bound(term->args[0], partial, residue);
    if ((term->op == TERM_AND && is_surely_false(a)) || (term->op == TERM_OR && is_surely_true(a)))
        return a;
    struct bounds b = a;
    for (size_t i = 1; i < term->count; i++)
        b = bound(term->args[i], partial, residue);
    return is_any(a) || is_any(b) ? BOUNDS_ANY : apply(term, a, b);
}

enum partial_result term_bound(const struct expr_term *term, struct partial_values *partial,
                               struct buf *residue)
{
    if (term->needs <= partial->known) {
        enum expr_result result = term_test(term, partial->values, NULL);
        return result == EXPR_TRUE || result == EXPR_UNKNOWN ? PARTIAL_PASSES : PARTIAL_FAILS;
    }
    size_t len = residue->len;
    struct bounds bounds = bound(term, partial, residue);
    if (!is_surely_true(bounds) && !is_surely_false(bounds))
        return PARTIAL_OPEN;
    if (residue->len > len)
        buf_set_len(residue, len);
    return is_surely_true(bounds) ? PARTIAL_PASSES : PARTIAL_FAILS;
}
