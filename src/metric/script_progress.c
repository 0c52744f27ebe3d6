#include "metric/script_progress.h"

#include <math.h>

static int compare_known(double a, double b)
{
    return (a > b) - (a < b);
}

bool script_progress_is_known(const struct script_progress *progress)
{
    return !isnan(progress->epoch) || !isnan(progress->step) || !isnan(progress->named_step);
}

bool script_progress_changes_fold(const struct script_progress *earlier,
                                  const struct script_progress *later)
{
    return islessgreater(earlier->fold, later->fold) && !(later->epoch > earlier->epoch);
}

int script_progress_compare(const struct script_progress *a, const struct script_progress *b)
{
    int order = compare_known(a->fold, b->fold);
    if (!order && !isnan(a->named_step) && !isnan(b->named_step))
        return compare_known(a->named_step, b->named_step);
    order = order ? order : compare_known(a->epoch, b->epoch);
    return order ? order : compare_known(a->step, b->step);
}
