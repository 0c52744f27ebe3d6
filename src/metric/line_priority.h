/* Ranks the candidate lines for a metric as a person would: an epoch's figure over a batch's, the
 * mean over a fold, and validation over test over training. */
#pragma once

#include "metric/line_candidates.h"

/* How well a candidate suits, before ties are broken. Higher is better in each field. */
struct line_priority {
    int source; /* the logger, a file or printed output */
    int level;  /* by split, and by whether it is printed for each epoch or each batch */
    int rank;   /* the level, lowered a little for a fold's figure or a best-so-far */
};

struct line_priority line_priority_of(const struct candidates *all, size_t index,
                                      const struct metric_query *query);

/* Returns a negative number, zero or a positive number if `a` is worse, the same or better. */
int line_priority_compare(struct line_priority a, struct line_priority b);

/* True for the figures of batches, folds or training, after which better lines usually come. */
bool line_priority_is_provisional(const struct line_candidate *candidate,
                                  struct line_priority priority);

/* Orders two candidates of equal priority. Returns a positive number if `a` is better, a negative
 * one if `b` is, and zero if a person could not tell. */
int line_priority_break_tie(const struct line_candidate *a, const struct line_candidate *b,
                            const struct metric_query *query);

/* True if `curve` ranks below `test`, a figure that is printed once, only because it does not say
 * what it measures. It may be validation as well as training, so a person could not tell. */
bool line_priority_may_be_validation(const struct candidates *all, size_t curve, size_t test,
                                     const struct metric_query *query);

/* False for a number that merely stands near the name in one sentence. */
bool candidate_is_report(const struct line_candidate *candidate);

/* True if the one value of `single` is the last, the lowest or the highest of `curve`. */
bool candidate_repeats_curve(const struct line_candidate *single,
                             const struct line_candidate *curve);

/* True if the two would give the same score, whichever way the goal goes. */
bool candidates_agree(const struct line_candidate *a, const struct line_candidate *b);
