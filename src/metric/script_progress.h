/* How far a script has got, according to the fold, epoch and step counters that it prints. */
#pragma once

#include <stdbool.h>

/* Each field is NaN until the script has printed it. */
struct script_progress {
    double fold;
    double epoch;
    double epoch_total;
    double step;
    double named_step; /* the value of `metric.step` */
};

/* True if an epoch or a step is known. */
bool script_progress_is_known(const struct script_progress *progress);

/* True if `later` is in another fold. A changed fold number with a rising epoch is not one. */
bool script_progress_changes_fold(const struct script_progress *earlier,
                                  const struct script_progress *later);

/* Returns a negative number if `a` is behind `b`, a positive one if it is ahead, and 0 if they are
 * level or cannot be compared. */
int script_progress_compare(const struct script_progress *a, const struct script_progress *b);
