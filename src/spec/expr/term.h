/* The tree of a parsed condition, for code that analyses one. */
#pragma once

#include "base/span.h"
#include "spec/expr/expr.h"

/* Code compares these to test for a group, such as the arithmetic ones, so keep their order. */
enum term_op {
    TERM_CONSTANT,
    TERM_NAME,
    TERM_LIST,
    TERM_INDEX,
    TERM_IF, /* its arguments are the condition and the two results */
    TERM_AND,
    TERM_OR,
    TERM_NOT,
    TERM_IS_NONE,
    TERM_IN,
    TERM_EQUAL, /* `!=`, `not in` and `is not` are TERM_NOT of their opposites */
    TERM_LESS,  /* `>` and `>=` are this and the next, with their arguments swapped */
    TERM_AT_MOST,
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_DIVIDE,
    TERM_FLOOR_DIVIDE,
    TERM_MODULO,
    TERM_POWER,
    TERM_NEGATE,
    TERM_ABS,
    TERM_LEN,
    TERM_MIN, /* this and the next take one list, which holds the arguments if there are several */
    TERM_MAX,
};

/* `a < b < c` is stored as `a < b and b < c`, so a term may be the argument of two others. */
struct expr_term {
    enum term_op op;
    const struct expr_term **args;
    size_t count;
    struct expr_value constant;
    size_t index;   /* of a name in the condition's, or of a list's first item among all items */
    unsigned kinds; /* the EXPR_KIND() of each value that it can have */
    size_t size;    /* the terms that evaluating it visits */
    size_t needs;   /* one more than the highest `order` of its names; 0 if it has none */
    const struct node *node;
    struct span source; /* within the node's text */
};

/* `items` is room for EXPR_MAX_TERMS values, which a list in the result points into. */
struct expr_value term_evaluate(const struct expr_term *term, const struct expr_value *values,
                                struct expr_value *items);

/* Like expr_test(), for a part of a condition. For EXPR_ERROR it sets `*cause`, unless `cause` is
 * NULL, to words such as "divides by zero". */
enum expr_result term_test(const struct expr_term *term, const struct expr_value *values,
                           const char **cause);

/* Returns 0 if the term is true or unknown. Otherwise the result is positive, and shrinks as the
 * values approach ones that make it true. */
double term_distance(const struct expr_term *term, const struct expr_value *values);

/* Sets `kinds` from the term's operator and arguments. Fails with ERR_INVALID if no values of the
 * arguments suit the operator. */
MUST_CHECK int term_infer_kinds(struct expr_term *term, struct error *err);

/* Records an ERR_INVALID about the character `at` of a node's text. The macro term_error() also
 * evaluates to -1. */
PRINTF(4)
void term_record_error(struct error *err, const struct node *node, const char *at,
                       const char *format, ...);
#define term_error(...) (term_record_error(__VA_ARGS__), -1)

/* The arguments for "%.*s" that quote a span, or the start of a long one. */
#define TERM_QUOTE(span) (int)MIN(span_len(span), 200), (span).at
