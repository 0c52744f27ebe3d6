#include <math.h>

#include "spec/expr/arithmetic.h"

#define NO_MEASURE 1.0 /* for a term that is simply true or false */

/* The logarithm keeps a comparison of large numbers from hiding the progress of another. */
static double gap_between(const struct expr_term *term, const struct expr_value *values)
{
    struct expr_value items[EXPR_MAX_TERMS];
    struct expr_value a = term_evaluate(term->args[0], values, items);
    struct expr_value b = term_evaluate(term->args[1], values, items);
    if (!value_is_number(a) || !value_is_number(b))
        return NO_MEASURE;
    double gap = log1p(fabs((double)(value_number(a) - value_number(b))));
    return isfinite(gap) ? gap : NO_MEASURE;
}

static double distance_to(bool wanted, const struct expr_term *term,
                          const struct expr_value *values)
{
    if (term->op == TERM_NOT)
        return distance_to(!wanted, term->args[0], values);
    if (term->op == TERM_AND || term->op == TERM_OR) {
        double a = distance_to(wanted, term->args[0], values);
        double b = distance_to(wanted, term->args[1], values);
        return wanted == (term->op == TERM_AND) ? a + b : fmin(a, b);
    }
    enum expr_result result = term_test(term, values, NULL);
    if (result == EXPR_UNKNOWN || result == (wanted ? EXPR_TRUE : EXPR_FALSE))
        return 0;
    bool compares = term->op == TERM_EQUAL || term->op == TERM_LESS || term->op == TERM_AT_MOST;
    return compares ? gap_between(term, values) : NO_MEASURE;
}

double term_distance(const struct expr_term *term, const struct expr_value *values)
{
    enum expr_result result = term_test(term, values, NULL);
    if (result == EXPR_TRUE || result == EXPR_UNKNOWN)
        return 0;
    return result == EXPR_ERROR ? INFINITY : fmax(distance_to(true, term, values), 1e-300);
}
