/* What the rungs foretell of how trials end. */
#pragma once

#include "stopping/auto/rung_table.h"

/* Returns how far down this rung the winners of the later ones stood, from 0 for the top to 1 for
 * the bottom. A winner counts only if it overtook a trial that this rung had favoured. */
double forecast_depth_of_winners(const struct rung_table *table, size_t rung);

/* Has the contract of stopper_estimate(). */
void forecast_final_scores(const struct rung_table *table, const int64_t *tasks, double *scores,
                           size_t len);
