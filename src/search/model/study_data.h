/* The input of a model: an encoded space, and the points that have been tried in it. */
#pragma once

#include "search/model/encoded_space.h"

enum observation_kind {
    OBSERVATION_SCORED,
    OBSERVATION_PRUNED, /* stopped early, so its loss is extrapolated */
    OBSERVATION_FAILED,
    OBSERVATION_NO_RESULT, /* still running, or ended with nothing to learn */
};

struct observation {
    const double *point;
    enum observation_kind kind;
    double loss; /* finite, and lower is better; valid only if scored or pruned */
};

/* Borrows everything that it points to. */
struct study {
    const struct encoded_space *space;
    const struct observation *observations; /* oldest first */
    size_t len;
};

static inline bool observation_has_loss(const struct observation *observation)
{
    return observation->kind == OBSERVATION_SCORED || observation->kind == OBSERVATION_PRUNED;
}

/* Fills `best` with up to `max` observations that have a loss, best first, and returns their
 * number. */
size_t study_best(const struct study *study, const struct observation **best, size_t max);
