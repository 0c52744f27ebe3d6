/* Python's arithmetic, on the numbers of a condition. */
#pragma once

#include "spec/expr/term.h"

static inline bool value_is_number(struct expr_value value)
{
    return EXPR_KIND(value.kind) & EXPR_NUMBERS;
}

/* A long double holds every number exactly, so that integers and reals compare as in Python. */
static inline long double value_number(struct expr_value value)
{
    return value.kind == EXPR_REAL ? (long double)value.real : (long double)value.integer;
}

static inline struct expr_value value_failed(const char *cause)
{
    return (struct expr_value){ EXPR_FAILED, .text = cause };
}

/* `op` is one of TERM_ADD to TERM_POWER. The result has failed unless both values are numbers. */
struct expr_value arithmetic_apply(enum term_op op, struct expr_value a, struct expr_value b);
