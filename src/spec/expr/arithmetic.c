#include "spec/expr/arithmetic.h"

#include <math.h>

static bool power_overflows(int64_t base, int64_t exponent, int64_t *out)
{
    for (*out = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*out, base, out))
            return true;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return true;
    }
    return false;
}

/* False if the result is not an integer that fits. A divisor is not zero. */
static bool apply_to_integers(enum term_op op, int64_t a, int64_t b, int64_t *out)
{
    if (op == TERM_ADD)
        return !__builtin_add_overflow(a, b, out);
    if (op == TERM_SUBTRACT)
        return !__builtin_sub_overflow(a, b, out);
    if (op == TERM_MULTIPLY)
        return !__builtin_mul_overflow(a, b, out);
    if (op == TERM_POWER)
        return b >= 0 && !power_overflows(a, b, out);
    if (op == TERM_DIVIDE || (a == INT64_MIN && b == -1))
        return false;
    /* C rounds a quotient towards zero, and Python rounds it down. */
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *out = op == TERM_MODULO ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
    return true;
}

static struct expr_value real_power(double a, double b)
{
    double power = pow(a, b);
    if (isnan(power) && !isnan(a) && !isnan(b))
        return value_failed("takes a root of a negative number");
    if (isinf(power) && isfinite(a) && isfinite(b))
        return value_failed(a == 0 ? "divides by zero" : "gives too large a number");
    return expr_real(power);
}

static struct expr_value apply_to_reals(enum term_op op, double a, double b)
{
    if (op == TERM_ADD)
        return expr_real(a + b);
    if (op == TERM_SUBTRACT)
        return expr_real(a - b);
    if (op == TERM_MULTIPLY)
        return expr_real(a * b);
    if (op == TERM_DIVIDE)
        return expr_real(a / b);
    if (op == TERM_POWER)
        return real_power(a, b);
    double remainder = fmod(a, b);
    bool rounded_up = remainder != 0 && (remainder < 0) != (b < 0);
    if (op == TERM_MODULO)
        return expr_real(rounded_up ? remainder + b : remainder);
    /* The quotient is whole but for rounding, and Python resolves a tie downwards. */
    double quotient = (a - remainder) / b - rounded_up;
    return expr_real(floor(quotient) + (quotient - floor(quotient) > 0.5));
}

struct expr_value arithmetic_apply(enum term_op op, struct expr_value a, struct expr_value b)
{
    if (!value_is_number(a) || !value_is_number(b))
        return value_failed("computes with a value that is not a number");
    bool divides = op == TERM_DIVIDE || op == TERM_FLOOR_DIVIDE || op == TERM_MODULO;
    if (divides && value_number(b) == 0)
        return value_failed("divides by zero");
    int64_t integer;
    if (a.kind != EXPR_REAL && b.kind != EXPR_REAL &&
        apply_to_integers(op, a.integer, b.integer, &integer))
        return expr_int(integer);
    return apply_to_reals(op, (double)value_number(a), (double)value_number(b));
}
