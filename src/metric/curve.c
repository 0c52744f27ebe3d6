#include "metric/curve.h"

#include <math.h>

#define STRIDES_IN_A_STRETCH 2

bool value_is_better(double value, double other, bool maximize)
{
    if (!isfinite(value) || !isfinite(other))
        return isfinite(value);
    return maximize ? value > other : value < other;
}

static size_t count_not_finite(const struct curve *curve)
{
    size_t count = 0;
    for (size_t i = 0; i < curve->len; i++)
        count += !isfinite(curve->points[i].value);
    return count;
}

/* Marks the least and the greatest of these points, and the first that is not finite. */
static void select_extremes(const struct point *points, size_t len, bool *stays)
{
    size_t least = 0;
    size_t greatest = 0;
    bool has_odd = false;
    for (size_t i = 0; i < len; i++) {
        least = value_is_better(points[i].value, points[least].value, false) ? i : least;
        greatest = value_is_better(points[i].value, points[greatest].value, true) ? i : greatest;
        stays[i] |= !has_odd && !isfinite(points[i].value);
        has_odd |= !isfinite(points[i].value);
    }
    stays[least] = stays[greatest] = true;
}

/* A stretch includes the first point of the next, so a steady curve adds nothing to the even ones.
 */
bool *curve_select(const struct curve *curve, size_t most)
{
    size_t len = curve->len;
    size_t stride = (len + most - 1) / most;
    size_t width = stride * STRIDES_IN_A_STRETCH;
    bool keeps_all_odd = count_not_finite(curve) <= most;
    bool *stays = xcalloc(len, sizeof(*stays));
    for (size_t i = 0; i < len; i++)
        stays[i] =
            i % stride == 0 || i + 1 == len || (keeps_all_odd && !isfinite(curve->points[i].value));
    for (size_t start = 0; start < len && stride > 1; start += width)
        select_extremes(curve->points + start, MIN(width + 1, len - start), stays + start);
    return stays;
}

double curve_best(const struct curve *curve, bool maximize)
{
    double best = NAN;
    for (size_t i = 0; i < curve->len; i++)
        if (value_is_better(curve->points[i].value, best, maximize))
            best = curve->points[i].value;
    return best;
}

struct point curve_last(const struct curve *curve)
{
    return curve->len > 0 ? curve->points[curve->len - 1] : (struct point){ NAN, NAN };
}

static void code_point(struct codec *codec, struct point *point)
{
    codec_real(codec, &point->step);
    codec_real(codec, &point->value);
}

void curve_encode(const struct curve *curve, struct buf *out)
{
    AUTO_FREE bool *stays = curve_select(curve, CURVE_STORED_POINTS);
    buf_set_len(out, 0);
    for (size_t i = 0; i < curve->len; i++)
        if (stays[i])
            code_point(&(struct codec){ .out = out }, &curve->points[i]);
}

struct curve curve_decode(const struct buf *bytes)
{
    struct curve curve = { 0 };
    struct codec codec = { .in = { bytes->data, bytes->len } };
    while (codec.in.len >= sizeof(struct point)) {
        struct point point = { 0 };
        code_point(&codec, &point);
        PUSH(curve.points, curve.len, point);
    }
    return curve;
}

void curve_free(struct curve *curve)
{
    free(curve->points);
    *curve = (struct curve){ 0 };
}
