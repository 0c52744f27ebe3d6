#include "metric/script_progress.h"

#include <math.h>

static int compare_known(double a, double b)
{
    return (a > b) - (a < b);
}

bool progress_is_known(const struct script_progress *progress)
{
    return !isnan(progress->epoch) || !isnan(progress->step) || !isnan(progress->named);
}

bool progress_changes_fold(const struct script_progress *earlier,
                           const struct script_progress *later)
{
    return islessgreater(earlier->fold, later->fold) && !(later->epoch > earlier->epoch);
}

int progress_compare(const struct script_progress *a, const struct script_progress *b)
{
    int order = compare_known(a->fold, b->fold);
    if (!order && !isnan(a->named) && !isnan(b->named))
        return compare_known(a->named, b->named);
    order = order ? order : compare_known(a->epoch, b->epoch);
    return order ? order : compare_known(a->step, b->step);
}
