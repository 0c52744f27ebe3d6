/* Bayesian optimization with a Gaussian process for each objective. Past a few hundred trials it
 * alternates between a process fitted near the best trial and TPE, so that its cost stops growing.
 */
#pragma once

#include "search/model/top_k.h"

/* A suggest_fn (search/methods.h). It suggests nothing unless some trial has a loss. */
void bayes_suggest(const struct study *study, struct rng *rng, struct top_k *out);
