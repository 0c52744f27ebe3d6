/* Bayesian optimisation with a Gaussian process. Past a few hundred trials it takes turns between
 * a process fitted near the best trial and tpe.h, so that its cost stops growing. */
#pragma once

#include "search/model/top_k.h"

/* Offers nothing unless some trial has a loss. */
void bayes_suggest(const struct study *study, struct rng *rng, struct top_k *out);
