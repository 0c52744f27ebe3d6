/* The counters that a script prints. */
#pragma once

#include <stdbool.h>

/* How far the script has said that it is. Each is NaN until it has. */
struct script_progress {
    double fold;
    double epoch;
    double epoch_total;
    double step;
    double named; /* the value of `metric.step` */
};

/* True if it has an epoch or a step. */
bool progress_is_known(const struct script_progress *progress);

/* True if `later` is in another fold. One whose epochs go on from the last is none. */
bool progress_changes_fold(const struct script_progress *earlier,
                           const struct script_progress *later);

/* Which is further on: negative if `a` is behind, and 0 also if that cannot be told. */
int progress_compare(const struct script_progress *a, const struct script_progress *b);
