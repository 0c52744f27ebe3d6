/* A condition over named values, such as `width % heads == 0`. It is written as in Python and means
 * the same, but it can only compute: it has no assignments, loops or access to anything else. */
#pragma once

#include "base/json.h"
#include "yaml/node.h"

#define EXPR_MAX_TERMS 2048 /* names, constants and operators, in all of a list's conditions */
#define EXPR_MAX_NAMES 256
#define EXPR_MAX_DEPTH 32

enum expr_kind {
    EXPR_ABSENT, /* a name that has no value, and whatever is computed from it */
    EXPR_FAILED, /* what Python raises an exception for; `text` says why */
    EXPR_NONE,
    EXPR_BOOL,
    EXPR_INT, /* a result that does not fit becomes a real */
    EXPR_REAL,
    EXPR_TEXT,
    EXPR_LIST, /* tuples and sets too */
    EXPR_MAP,  /* it equals nothing, and has no operations */
};

#define EXPR_KIND(kind) (1u << (kind))
#define EXPR_NUMBERS (EXPR_KIND(EXPR_BOOL) | EXPR_KIND(EXPR_INT) | EXPR_KIND(EXPR_REAL))
#define EXPR_ANY_KIND (~0u)

/* A zeroed value is absent. */
struct expr_value {
    enum expr_kind kind;
    uint32_t len; /* of a list or a map */
    union {
        int64_t integer; /* 0 or 1 for EXPR_BOOL */
        double real;
        const char *text;
        const struct expr_value *items;
    };
};

/* A name that a condition may use. */
struct expr_name {
    const char *name;
    unsigned kinds;       /* the EXPR_KIND() of each value that it can have */
    const json_t *values; /* an array of those values, or NULL if they are not known */
    size_t order;         /* for term_bound(), which gives the names values in this order */
};

/* With `names`, only those are valid, and one such as batch-size or val/loss is read whole. Without
 * them every name stands for a number, and val/loss is one name, so a division of two names needs
 * spaces. Either way a name may hold dots, and any name can be put in backquotes. */
struct expr_scope {
    const char *noun; /* what a name is, for messages: "parameter" */
    const struct expr_name *names;
    size_t count;
};

struct expr {
    const char **names; /* those that it uses, each once */
    size_t name_count;
    const char *text; /* as written, with a list's conditions joined by `and` */
    const struct expr_term *root;
};

/* Reads one condition, or a list of conditions that must all hold. The result lives in the arena
 * and refers to `node`. An ERR_INVALID gives the place in the condition and a remedy. */
MUST_CHECK int expr_read(const struct node *node, const struct expr_scope *scope,
                         struct arena *arena, const struct expr **out, struct error *err);

enum expr_result {
    EXPR_FALSE,
    EXPR_TRUE,
    EXPR_UNKNOWN, /* it depends on an absent value; `x is None` is true of one, and so is known */
    EXPR_ERROR,   /* such as a division by zero */
};

/* `values` has one value for each of `expr->names`. It may be called from any thread. */
enum expr_result expr_test(const struct expr *expr, const struct expr_value *values);

/* Returns how far the values are from the condition's bound: x - 20 for "x < 20", so at most 0
 * where it holds. Of conditions joined by `and` the largest counts, and by `or` the smallest.
 * Returns NaN if a value is absent, or if the condition compares no sizes. */
double expr_violation(const struct expr *expr, const struct expr_value *values);

static inline struct expr_value expr_real(double real)
{
    return (struct expr_value){ EXPR_REAL, .real = real };
}

static inline struct expr_value expr_int(int64_t integer)
{
    return (struct expr_value){ EXPR_INT, .integer = integer };
}

/* NULL gives an absent value. Text is borrowed, and a list's items are put in the arena. */
struct expr_value expr_value_of(const json_t *json, struct arena *arena);
