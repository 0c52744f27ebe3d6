/* A curve: a task's values of one metric, one for each step, in order of step. */
#pragma once

#include "wire/binary_codec.h"

#define CURVE_STORED_POINTS 2048

struct point {
    double step;
    double value;
};

/* Owns its points. A zeroed curve is empty. */
struct curve {
    struct point *points;
    size_t len;
};

/* True if `value` is better than `other`. Any finite value is better than one that is not. */
bool value_is_better(double value, double other, bool maximize);

/* Chooses about `limit` evenly spaced points, with `limit` at least 1, and up to as many extremes.
 * Returns a new array that says for each point whether to keep it. The first and last points are
 * kept, and the lowest and highest of each window. So is every value that is not finite, unless
 * there are more than `limit` of those, and the points on both sides of each end of a stretch of
 * them, unless there are more than `limit` ends. */
NEVER_NULL bool *curve_downsample(const struct curve *curve, size_t limit);

/* Returns the best finite value, or NaN if there is none. */
double curve_best(const struct curve *curve, bool maximize);

/* Returns the last point, or a point of NaNs if the curve is empty. */
struct point curve_last(const struct curve *curve);

/* Replaces the contents of `out` with the curve, downsampled to CURVE_STORED_POINTS. */
void curve_encode(const struct curve *curve, struct buf *out);

/* Returns a curve that the caller frees. An incomplete last point is ignored. */
struct curve curve_decode(const struct buf *bytes);

void curve_free(struct curve *curve);
DEFINE_AUTO_STRUCT(struct curve, curve_free)
