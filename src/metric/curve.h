/* A task's reports of its metric, one for each step, in order of step. */
#pragma once

#include "wire/codec.h"

#define CURVE_STORED_POINTS 2048

struct point {
    double step;
    double value;
};

/* A zeroed curve is empty. */
struct curve {
    struct point *points;
    size_t len;
};

/* False for a `value` that is not finite, and otherwise true if `other` is not. */
bool value_is_better(double value, double other, bool maximize);

/* Thins it evenly to `most` points, which is at least 1, and up to as many extremes. Returns for
 * each whether it stays, in a new array. The first and the last stay, the least and the greatest of
 * each stretch, and those that are not finite, unless there are over `most` of them. */
NEVER_NULL bool *curve_select(const struct curve *curve, size_t most);

/* NaN if there is no finite value. */
double curve_best(const struct curve *curve, bool maximize);

/* A point of NaNs for an empty curve. */
struct point curve_last(const struct curve *curve);

/* Replaces the contents of `out`, thinned to CURVE_STORED_POINTS. */
void curve_encode(const struct curve *curve, struct buf *out);
struct curve curve_decode(const struct buf *bytes);

void curve_free(struct curve *curve);
DEFINE_AUTO_STRUCT(struct curve, curve_free)
