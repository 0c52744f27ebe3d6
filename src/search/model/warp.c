#include "search/model/warp.h"

#include "base/macros.h"
#include "search/model/linalg.h"

#define EARLY_TRIALS 16
#define OUTLIER_GAP 100 /* in typical gaps; larger ones are compressed */

bool warp_measure_gaps(double *losses, size_t len)
{
    double best = losses[0];
    for (size_t i = 1; i < len; i++)
        best = MIN(best, losses[i]);
    for (size_t i = 0; i < len; i++)
        losses[i] = losses[i] / 2 - best / 2; /* halved, or the difference may overflow */

    /* Later trials crowd around the best, so the early ones show what is typical. */
    double typical = vector_quantile(losses, MIN(len, EARLY_TRIALS), 0.35);
    for (int tenths = 5; tenths <= 10 && typical == 0; tenths++)
        typical = vector_quantile(losses, len, tenths / 10.0);
    if (typical == 0)
        return false;
    for (size_t i = 0; i < len; i++) {
        double gap = losses[i] / typical;
        losses[i] = gap <= OUTLIER_GAP
                        ? gap
                        : OUTLIER_GAP * (1 + log1p(fmin(log(gap / OUTLIER_GAP), 1000)));
    }
    return true;
}

static void centre(double *values, size_t len)
{
    double sum = 0;
    for (size_t i = 0; i < len; i++)
        sum += values[i];
    for (size_t i = 0; i < len; i++)
        values[i] -= sum / (double)len;
}

struct warp_jacobian warp_apply(const double *gaps, size_t len, double log_offset, double *values,
                                double *slopes)
{
    double offset = exp(log_offset);
    struct warp_jacobian jacobian = { 0 };
    for (size_t i = 0; i < len; i++) {
        values[i] = log(offset + gaps[i]);
        slopes[i] = offset / (offset + gaps[i]);
        jacobian.log -= values[i];
        jacobian.slope -= slopes[i];
    }
    centre(values, len);
    centre(slopes, len);
    double squares = vector_dot(values, values, len);
    double deviation = sqrt(squares / (double)len);
    double growth = vector_dot(values, slopes, len) / squares; /* of the deviation's logarithm */
    for (size_t i = 0; i < len; i++) {
        slopes[i] = (slopes[i] - growth * values[i]) / deviation;
        values[i] /= deviation;
    }
    jacobian.log -= (double)len * log(deviation);
    jacobian.slope -= (double)len * growth;
    return jacobian;
}
