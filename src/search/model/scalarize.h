/* Turns several objectives into one, for the searches that can follow only one. */
#pragma once

#include "search/model/study_data.h"

/* Returns a copy of the study's observations, which the caller frees. Their `loss` is the most by
 * which any objective falls short of an aim (Chebyshev's method), so its minimum lies on the Pareto
 * front. The aim is random, and each call favours another part of the front. */
struct observation *scalarize(const struct study *study, struct rng *rng);

/* The same with several aims, for each of which the nearest feasible trial has a loss of 0. */
struct observation *scalarize_several(const struct study *study, int aims, struct rng *rng);
