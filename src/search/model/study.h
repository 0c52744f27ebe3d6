/* What a model is given: a shape, and the points that have been tried in it. */
#pragma once

#include "search/model/encoded_space.h"

enum evidence {
    EVIDENCE_SCORED,
    EVIDENCE_GUESSED, /* stopped early, so its loss is a forecast */
    EVIDENCE_FAILED,
    EVIDENCE_UNKNOWN, /* still running, or ended with nothing to learn */
};

struct observation {
    const double *point;
    enum evidence evidence;
    double loss; /* finite, and lower is better; only if it is scored or guessed */
};

/* It owns none of this. */
struct study {
    const struct encoded_space *shape;
    const struct observation *observations; /* oldest first */
    size_t len;
};

static inline bool observation_has_loss(const struct observation *observation)
{
    return observation->evidence == EVIDENCE_SCORED || observation->evidence == EVIDENCE_GUESSED;
}

/* Fills `best` with at most `most` of those that have a loss, best first. Returns how many. */
size_t study_best(const struct study *study, const struct observation **best, size_t most);
