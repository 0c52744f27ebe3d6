/* Which of two groups of lines a person would read a metric from. */
#pragma once

#include "metric/line_candidates.h"

/* How well some lines suit, before they are compared with any others. More is better. */
struct standing {
    int source;
    int level; /* by split, and by epoch or batch */
    int rank;  /* the level, less a little for a fold's figure or a best-so-far */
};

struct standing preference_standing(const struct candidates *all, size_t index,
                                    const struct metric_query *query);

/* Negative, zero or positive, as `a` is worse, the same or better. */
int preference_compare(struct standing a, struct standing b);

/* True for the figures of batches, folds or training, which better lines usually follow. */
bool preference_is_poor(const struct line_candidate *candidate, struct standing standing);

/* False for a number that only stands near the name, once, in a sentence. */
bool preference_is_a_report(const struct line_candidate *candidate);

/* For two of equal standing. Positive if `a` is the one, and zero if a person could not tell. */
int preference_break_tie(const struct line_candidate *a, const struct line_candidate *b,
                         const struct metric_query *query);

/* True if a figure that comes once is the last, the least or the greatest of the curve. */
bool preference_repeats(const struct line_candidate *single, const struct line_candidate *curve);

/* True if either would give the same score. */
bool preference_agree(const struct line_candidate *a, const struct line_candidate *b);
