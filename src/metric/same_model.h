/* Reads a second metric from the model that gave a trial its score. */
#pragma once

#include "metric/score.h"

/* Returns the value that `other` had at the report that series_score() takes from `scored`, or the
 * mean of those values if that is a mean over folds. Both series are of this journal, and `other`
 * has a report.
 *
 * If either has a single report, the result is that of the last model: the last value of `other`,
 * or the mean of its folds' last values. The same holds if `other` was reported only before or only
 * after all of `scored`. If it was not reported in the same epoch, its latest earlier value counts,
 * or else its first. */
double same_model_value(const struct journal *journal, const struct series *scored, bool maximize,
                        bool use_last, const struct series *other);
