/* The one number that a series comes to. */
#pragma once

#include "metric/series.h"

struct score {
    double value; /* NaN if there is none */
    size_t index; /* of the point that gave it; of the best fold's, for a mean over folds */
};

/* Its best report, or its last. With several folds, the mean of that over the folds. */
struct score series_score(const struct series *series, bool maximize, bool use_last);
