/* Reduces a series to the trial's score. */
#pragma once

#include "metric/series.h"

struct score {
    double value; /* NaN if there is no score */
    size_t index; /* of the point that gave it; for a mean over folds, of the best fold's point */
};

/* Returns a new array with the score of each fold, or with one score if there are no folds. */
struct score *series_score_folds(const struct series *series, bool maximize, bool use_last,
                                 size_t *count);

/* Returns the best report, or the last with `use_last`. If there are several folds, it returns the
 * mean of their scores. */
struct score series_score(const struct series *series, bool maximize, bool use_last);
