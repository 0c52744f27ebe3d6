#include "metric/curve.h"

#include <math.h>

#define STRIDES_PER_WINDOW 2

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

/* True if a stretch of values that are not finite starts or ends between this point and the last.
 */
static bool is_edge(const struct curve *curve, size_t i)
{
    return i > 0 && !isfinite(curve->points[i].value) != !isfinite(curve->points[i - 1].value);
}

static void select_edges(const struct curve *curve, size_t limit, bool *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < curve->len; i++)
        count += is_edge(curve, i);
    for (size_t i = 0; i < curve->len && count <= limit; i++)
        if (is_edge(curve, i))
            kept[i - 1] = kept[i] = true;
}

/* Marks the lowest and highest of these points, and the first that is not finite. */
static void select_extremes(const struct point *points, size_t len, bool *kept)
{
    size_t min = 0;
    size_t max = 0;
    bool has_nonfinite = false;
    for (size_t i = 0; i < len; i++) {
        min = value_is_better(points[i].value, points[min].value, false) ? i : min;
        max = value_is_better(points[i].value, points[max].value, true) ? i : max;
        kept[i] |= !has_nonfinite && !isfinite(points[i].value);
        has_nonfinite |= !isfinite(points[i].value);
    }
    kept[min] = kept[max] = true;
}

/* Each window includes the first point of the next, so the extremes of a monotonic curve are among
 * the evenly spaced points already. */
bool *curve_downsample(const struct curve *curve, size_t limit)
{
    size_t len = curve->len;
    size_t stride = (len + limit - 1) / limit;
    size_t width = stride * STRIDES_PER_WINDOW;
    bool keeps_all_nonfinite = count_not_finite(curve) <= limit;
    bool *kept = xcalloc(len, sizeof(*kept));
    for (size_t i = 0; i < len; i++)
        kept[i] = i % stride == 0 || i + 1 == len ||
                  (keeps_all_nonfinite && !isfinite(curve->points[i].value));
    for (size_t start = 0; start < len && stride > 1; start += width)
        select_extremes(curve->points + start, MIN(width + 1, len - start), kept + start);
    select_edges(curve, limit, kept);
    return kept;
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
    AUTO_FREE bool *kept = curve_downsample(curve, CURVE_STORED_POINTS);
    buf_set_len(out, 0);
    for (size_t i = 0; i < curve->len; i++)
        if (kept[i])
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
