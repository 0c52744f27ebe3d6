/* Numbers the distinct values of one parameter from 0. Those numbers are the parameter's levels,
 * and together they form one axis of the grid. */
#pragma once

#include "spec/sweep/space.h"

#define AXIS_ENDLESS INT64_MAX
#define AXIS_NO_LEVEL (-1)

struct axis {
    const struct parameter *parameter;
    int64_t size;   /* 1 for a group; AXIS_ENDLESS if it is continuous, or too large to count */
    json_t *listed; /* the values, if the domain lists them */

    json_t *levels;  /* from a listed value's identity to its level */
    bool is_stepped; /* a grid goes from `min` in steps of q, while draws are multiples of q */
    double first_multiple;
};

/* The parameter must outlive the axis. */
struct axis axis_make(const struct parameter *parameter, bool for_grid);
void axis_free(struct axis *axis);

/* Returns the value at a level as a new reference. For a group it is an empty object. */
json_t *axis_value(const struct axis *axis, int64_t level);

/* Returns the level of `value`, or AXIS_NO_LEVEL. Unless the values are listed, this is the nearest
 * level, whose own value may differ. */
int64_t axis_level(const struct axis *axis, const json_t *value);

/* These give AXIS_ENDLESS for a result that is too large. */

static inline int64_t axis_sizes_multiply(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? AXIS_ENDLESS : product;
}

static inline int64_t axis_sizes_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? AXIS_ENDLESS : sum;
}
