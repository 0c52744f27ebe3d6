/* Partial evaluation with interval arithmetic: what a condition can still give when only its first
 * names have values. */
#pragma once

#include <math.h>

#include "spec/expr/term.h"

/* All the numbers from `low` to `high`. If they are NaN it may be any value, or absent or failed.
 */
struct bounds {
    double low, high;
};

#define BOUNDS_ANY ((struct bounds){ NAN, NAN })

/* The bounds of one value. Those of two numbers give the bounds of all between them. */
struct bounds bounds_of(struct expr_value value);
struct bounds bounds_join(struct bounds a, struct bounds b);

/* The arrays are indexed as the condition's names are. */
struct partial_values {
    size_t known; /* a name whose `order` is below this has a value, and any other has bounds */
    struct expr_value values[EXPR_MAX_NAMES];
    struct bounds bounds[EXPR_MAX_NAMES];
    struct expr_value items[EXPR_MAX_TERMS]; /* private */
};

enum partial_result {
    PARTIAL_FAILS,  /* it is false or an error, whatever values the other names take */
    PARTIAL_PASSES, /* it is true or unknown, whatever values they take */
    PARTIAL_OPEN,
};

/* If the result is open, this appends to `residue` all that the term still needs of the known
 * values, such as a + b of `a + b + c < 9`. Values with equal residues leave the same condition. */
enum partial_result term_bound(const struct expr_term *term, struct partial_values *partial,
                               struct buf *residue);
