#include "search/model/lbfgs.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

#define MEMORY 12
#define SUFFICIENT_SHARE 1e-4 /* of the gain that the slope promises */

struct place {
    double *x;
    double *gradient;
    double value;
};

/* The latest steps, and how the gradient changed over each. */
struct memory {
    double *steps;
    double *changes;
    double curvatures[MEMORY];
    size_t count; /* ever kept */
};

static bool is_pinned(const struct lbfgs *descent, const struct place *place, size_t i)
{
    return (place->x[i] <= descent->low[i] && place->gradient[i] >= 0) ||
           (place->x[i] >= descent->high[i] && place->gradient[i] <= 0);
}

static void remember(const struct lbfgs *descent, struct memory *memory, const struct place *from,
                     const struct place *to)
{
    double curvature = 0;
    for (size_t i = 0; i < descent->len; i++)
        curvature += (to->x[i] - from->x[i]) * (to->gradient[i] - from->gradient[i]);
    if (!(curvature > 1e-12))
        return;
    size_t slot = memory->count++ % MEMORY;
    memory->curvatures[slot] = curvature;
    for (size_t i = 0; i < descent->len; i++) {
        double step = to->x[i] - from->x[i];
        memory->steps[slot * descent->len + i] = step;
        memory->changes[slot * descent->len + i] =
            step == 0 ? 0 : to->gradient[i] - from->gradient[i];
    }
}

/* The two-loop recursion, which multiplies `direction` by an estimate of the inverse Hessian. */
static void bend(const struct memory *memory, size_t len, double *direction)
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
static double choose_direction(const struct lbfgs *descent, const struct memory *memory,
                               const struct place *place, double *direction)
{
    for (size_t i = 0; i < descent->len; i++)
        direction[i] = is_pinned(descent, place, i) ? 0 : -place->gradient[i];
    double steepness = sqrt(vector_dot(direction, direction, descent->len));
    if (!(steepness > 1e-12 && isfinite(steepness)))
        return 0;
    if (memory->count == 0)
        return descent->first_step / steepness;
    bend(memory, descent->len, direction);
    for (size_t i = 0; i < descent->len; i++)
        if (is_pinned(descent, place, i))
            direction[i] = 0;
    double length = sqrt(vector_dot(direction, direction, descent->len));
    return length > 0 && isfinite(length) ? fmin(1, 4 * descent->first_step / length) : 0;
}

/* False if it ran out of calls before it found a better place. */
static bool search_line(const struct lbfgs *descent, const struct place *from,
                        const double *direction, double reach, struct place *to, int *calls)
{
    while (*calls < descent->max_calls) {
        double promised = 0;
        for (size_t i = 0; i < descent->len; i++) {
            to->x[i] = clamp(from->x[i] + reach * direction[i], descent->low[i], descent->high[i]);
            promised += (from->x[i] - to->x[i]) * from->gradient[i];
        }
        to->value = descent->function(descent->context, to->x, to->gradient);
        ++*calls;
        double gain = from->value - to->value;
        if (gain >= SUFFICIENT_SHARE * fabs(promised))
            return true;
        /* Go to the bottom of the parabola through both places. */
        double share = promised / (2 * (promised - gain));
        reach *= share > 0.1 ? fmin(share, 0.5) : 0.1;
    }
    return false;
}

double lbfgs_run(const struct lbfgs *descent, double *x)
{
    size_t len = descent->len;
    AUTO_FREE double *room = vector_new((5 + 2 * MEMORY) * len);
    struct place here = { .x = room, .gradient = room + len };
    struct place next = { .x = room + 2 * len, .gradient = room + 3 * len };
    double *direction = room + 4 * len;
    struct memory memory = { .steps = room + 5 * len, .changes = room + (5 + MEMORY) * len };

    memcpy(here.x, x, len * sizeof(*x));
    here.value = descent->function(descent->context, here.x, here.gradient);
    /* One small gain may only be a step that was cut short. */
    for (int calls = 1, small_gains = 0; small_gains < 2;) {
        double reach = choose_direction(descent, &memory, &here, direction);
        if (reach == 0 || !search_line(descent, &here, direction, reach, &next, &calls))
            break;
        small_gains = here.value - next.value < descent->tolerance ? small_gains + 1 : 0;
        remember(descent, &memory, &here, &next);
        struct place left = here;
        here = next;
        next = left;
    }
    memcpy(x, here.x, len * sizeof(*x));
    return here.value;
}
