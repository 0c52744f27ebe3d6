#include "search/model/lbfgs.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

#define MEMORY 12
#define ARMIJO_SHARE 1e-4 /* of the gain that the gradient predicts */

struct iterate {
    double *x;
    double *gradient;
    double value;
};

/* The latest steps, and how the gradient changed over each. */
struct memory {
    double *steps;
    double *changes;
    double curvatures[MEMORY];
    size_t count; /* of all steps so far; only the last MEMORY are kept */
};

static bool is_at_bound(const struct lbfgs *lbfgs, const struct iterate *at, size_t i)
{
    return (at->x[i] <= lbfgs->low[i] && at->gradient[i] >= 0) ||
           (at->x[i] >= lbfgs->high[i] && at->gradient[i] <= 0);
}

static void remember(const struct lbfgs *lbfgs, struct memory *memory, const struct iterate *from,
                     const struct iterate *to)
{
    double curvature = 0;
    for (size_t i = 0; i < lbfgs->len; i++)
        curvature += (to->x[i] - from->x[i]) * (to->gradient[i] - from->gradient[i]);
    if (!(curvature > 1e-12))
        return;
    size_t slot = memory->count++ % MEMORY;
    memory->curvatures[slot] = curvature;
    for (size_t i = 0; i < lbfgs->len; i++) {
        double step = to->x[i] - from->x[i];
        memory->steps[slot * lbfgs->len + i] = step;
        memory->changes[slot * lbfgs->len + i] =
            step == 0 ? 0 : to->gradient[i] - from->gradient[i];
    }
}

/* The two-loop recursion, which multiplies `direction` by an estimate of the inverse Hessian. */
static void apply_inverse_hessian(const struct memory *memory, size_t len, double *direction)
{
    size_t oldest = memory->count - MIN(memory->count, MEMORY);
    double shares[MEMORY] = { 0 };
    for (size_t k = memory->count; k-- > oldest;) {
        size_t slot = k % MEMORY;
        shares[slot] =
            vector_dot(memory->steps + slot * len, direction, len) / memory->curvatures[slot];
        vector_add(direction, -shares[slot], memory->changes + slot * len, len);
    }
    size_t latest = (memory->count - 1) % MEMORY;
    const double *change = memory->changes + latest * len;
    double scale = memory->curvatures[latest] / vector_dot(change, change, len);
    for (size_t i = 0; i < len; i++)
        direction[i] *= scale;
    for (size_t k = oldest; k < memory->count; k++) {
        size_t slot = k % MEMORY;
        double share =
            vector_dot(memory->changes + slot * len, direction, len) / memory->curvatures[slot];
        vector_add(direction, shares[slot] - share, memory->steps + slot * len, len);
    }
}

/* Returns how far to go along the direction at first; 0 at a minimum. */
static double choose_direction(const struct lbfgs *lbfgs, const struct memory *memory,
                               const struct iterate *at, double *direction)
{
    for (size_t i = 0; i < lbfgs->len; i++)
        direction[i] = is_at_bound(lbfgs, at, i) ? 0 : -at->gradient[i];
    double gradient_norm = sqrt(vector_dot(direction, direction, lbfgs->len));
    if (!(gradient_norm > 1e-12 && isfinite(gradient_norm)))
        return 0;
    if (memory->count == 0)
        return lbfgs->first_step / gradient_norm;
    apply_inverse_hessian(memory, lbfgs->len, direction);
    for (size_t i = 0; i < lbfgs->len; i++)
        if (is_at_bound(lbfgs, at, i))
            direction[i] = 0;
    double length = sqrt(vector_dot(direction, direction, lbfgs->len));
    return length > 0 && isfinite(length) ? fmin(1, 4 * lbfgs->first_step / length) : 0;
}

/* Backtracks until the gain is sufficient. Returns false if it runs out of calls first. */
static bool search_line(const struct lbfgs *lbfgs, const struct iterate *from,
                        const double *direction, double step_size, struct iterate *to, int *calls)
{
    while (*calls < lbfgs->max_calls) {
        double predicted = 0;
        for (size_t i = 0; i < lbfgs->len; i++) {
            to->x[i] = clamp(from->x[i] + step_size * direction[i], lbfgs->low[i], lbfgs->high[i]);
            predicted += (from->x[i] - to->x[i]) * from->gradient[i];
        }
        to->value = lbfgs->function(lbfgs->context, to->x, to->gradient);
        ++*calls;
        double gain = from->value - to->value;
        if (gain >= ARMIJO_SHARE * fabs(predicted))
            return true;
        /* The next try is the minimum of the parabola through both points. */
        double share = predicted / (2 * (predicted - gain));
        step_size *= share > 0.1 ? fmin(share, 0.5) : 0.1;
    }
    return false;
}

double lbfgs_minimize(const struct lbfgs *lbfgs, double *x)
{
    size_t len = lbfgs->len;
    AUTO_FREE double *storage = vector_new((5 + 2 * MEMORY) * len);
    struct iterate here = { .x = storage, .gradient = storage + len };
    struct iterate next = { .x = storage + 2 * len, .gradient = storage + 3 * len };
    double *direction = storage + 4 * len;
    struct memory memory = { .steps = storage + 5 * len, .changes = storage + (5 + MEMORY) * len };

    memcpy(here.x, x, len * sizeof(*x));
    here.value = lbfgs->function(lbfgs->context, here.x, here.gradient);
    /* One small gain may only be a step that was cut short. */
    for (int calls = 1, small_gains = 0; small_gains < 2;) {
        double step_size = choose_direction(lbfgs, &memory, &here, direction);
        if (step_size == 0 || !search_line(lbfgs, &here, direction, step_size, &next, &calls))
            break;
        small_gains = here.value - next.value < lbfgs->tolerance ? small_gains + 1 : 0;
        remember(lbfgs, &memory, &here, &next);
        struct iterate previous = here;
        here = next;
        next = previous;
    }
    memcpy(x, here.x, len * sizeof(*x));
    return here.value;
}
