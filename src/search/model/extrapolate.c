#include "search/model/extrapolate.h"

#include <assert.h>
#include <float.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

void extrapolate_add(struct extrapolator *extrapolator, const struct curve *curve, bool maximize,
                     bool use_last)
{
    assert(extrapolator->len < EXTRAPOLATE_MAX_EXAMPLES);
    struct curve *example = &extrapolator->examples[extrapolator->len++];
    example->points = xcalloc(curve->len, sizeof(*example->points));
    double loss = INFINITY;
    for (size_t i = 0; i < curve->len; i++) {
        struct point report = curve->points[i];
        if (!isfinite(report.value))
            continue;
        loss = fmin(maximize ? -report.value : report.value, use_last ? INFINITY : loss);
        example->points[example->len++] = (struct point){ report.step, loss };
    }
    assert(example->len > 0);
}

/* Returns the value of the last point at or before the step, or else of the first point. */
static double value_at(const struct curve *curve, double step)
{
    size_t low = 0;
    size_t high = curve->len - 1;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (curve->points[middle].step > step)
            high = middle - 1;
        else
            low = middle;
    }
    return curve->points[low].value;
}

void extrapolate_prepare(struct extrapolator *extrapolator)
{
    if (extrapolator->len == 0)
        return;
    const struct curve *examples = extrapolator->examples;
    const struct curve *longest = examples;
    double finals[EXTRAPOLATE_MAX_EXAMPLES];
    for (size_t i = 0; i < extrapolator->len; i++) {
        finals[i] = curve_last(&examples[i]).value;
        if (examples[i].len > longest->len)
            longest = &examples[i];
    }
    extrapolator->median_loss = vector_quantile(finals, extrapolator->len, 0.5);
    extrapolator->gains =
        (struct curve){ xcalloc(longest->len, sizeof(struct point)), longest->len };
    for (size_t k = 0; k < longest->len; k++) {
        double step = longest->points[k].step;
        double gains[EXTRAPOLATE_MAX_EXAMPLES];
        for (size_t i = 0; i < extrapolator->len; i++)
            gains[i] = value_at(&examples[i], step) - finals[i];
        extrapolator->gains.points[k] =
            (struct point){ step, vector_quantile(gains, extrapolator->len, 0.5) };
    }
}

double extrapolate_loss(const struct extrapolator *extrapolator, struct point stop)
{
    if (extrapolator->len == 0)
        return stop.value;
    double gain = isnan(stop.step) ? 0 : value_at(&extrapolator->gains, stop.step);
    return clamp(stop.value - gain, extrapolator->median_loss, DBL_MAX);
}

void extrapolate_free(struct extrapolator *extrapolator)
{
    for (size_t i = 0; i < extrapolator->len; i++)
        curve_free(&extrapolator->examples[i]);
    curve_free(&extrapolator->gains);
}
