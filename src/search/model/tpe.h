/* The multivariate tree-structured Parzen estimator: it draws points near the best trials, and
 * prefers those that are far from the others. Failed and running trials count as others. With
 * several objectives, the best trials are those nearest to a few random parts of the front. */
#pragma once

#include "search/model/top_k.h"

/* A suggest_fn (search/methods.h). It suggests nothing unless some trial has a loss. */
void tpe_suggest(const struct study *study, struct rng *rng, struct top_k *out);
