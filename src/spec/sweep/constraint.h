/* `constraint`: a condition over parameters, which every task's values satisfy. */
#pragma once

#include "spec/expr/expr.h"
#include "spec/sweep/space.h"
#include "spec/value_type.h"

/* One of the conditions that `and` or a list joins. It passes if it is true, or if it depends on a
 * parameter that a `when` has left out. */
struct clause {
    const struct expr_term *term;
    bool *names; /* for each parameter of the space, whether the term names it */
};

struct constraint {
    const struct expr *expr;
    const struct parameter *
        *parameters; /* the one that each of the expression's names belongs to */
    struct clause *clauses;
    size_t clause_count;
};

/* It has no field, and sets the constraint of the spec's spaces. */
extern const struct value_type type_constraint;

/* Returns the value of one of the expression's names, given its parameter's value or NULL. */
struct expr_value constraint_value(const struct constraint *constraint, size_t name,
                                   const json_t *value, struct arena *arena);

/* Fills in a value for each of the expression's names. They borrow from `params`. */
void constraint_values(const struct constraint *constraint, const json_t *params,
                       struct arena *arena, struct expr_value *values);

/* True if every clause passes, or if `constraint` is NULL. */
bool constraint_allows(const struct constraint *constraint, const json_t *params);
