/* The input of a model: an encoded space, and the points that have been tried in it. */
#pragma once

#include "search/model/encoded_space.h"

#define MAX_OBJECTIVES 8

enum observation_kind {
    OBSERVATION_SCORED,
    OBSERVATION_PRUNED, /* stopped early, so its loss is extrapolated */
    OBSERVATION_FAILED,
    OBSERVATION_NO_RESULT, /* still running, or ended with nothing to learn */
};

struct observation {
    const double *point;
    enum observation_kind kind;
    double loss;                /* finite, and lower is better; valid only if scored or pruned */
    const double *other_losses; /* like `loss`, for each of the study's other objectives */
    /* How far a trial with a loss is from meeting what is required: 0 or less if it does. It is NaN
     * if that is not known, and otherwise finite. */
    double violation;
};

/* Borrows everything that it points to. */
struct study {
    const struct encoded_space *space;
    const struct observation *observations; /* oldest first */
    size_t len;
    size_t other_objectives; /* how many there are besides the first */
    bool is_rough;           /* most losses are estimates of trials cut short; see screening.h */
    bool is_exploring;       /* the model is only to choose among even draws; see screening.h */
};

static inline bool observation_has_loss(const struct observation *observation)
{
    return observation->kind == OBSERVATION_SCORED || observation->kind == OBSERVATION_PRUNED;
}

/* Whether the trial has a loss, and meets what is required. */
static inline bool observation_is_feasible(const struct observation *observation)
{
    return observation_has_loss(observation) && observation->violation <= 0;
}

static inline double observation_loss(const struct observation *observation, size_t objective)
{
    return objective == 0 ? observation->loss : observation->other_losses[objective - 1];
}

static inline size_t study_objectives(const struct study *study)
{
    return 1 + study->other_objectives;
}

/* Fills `best` with up to `max` observations that have a loss, and returns their number. Feasible
 * ones come first, in order of `loss`, and then the others in order of violation. Those whose
 * violation is the worst or unknown are left out. */
size_t study_best(const struct study *study, const struct observation **best, size_t max);

/* Fills `front` with a random choice of up to `max` feasible observations that no other dominates,
 * and returns their number. It takes quadratic time. */
size_t study_front(const struct study *study, struct rng *rng, const struct observation **front,
                   size_t max);

/* Counts the latest feasible observations, up to `max`, since the last that advanced the front. */
size_t study_count_stalled(const struct study *study, size_t max);

/* Whether an objective seems unable to fall any further, as the size of the smallest model cannot:
 * several feasible observations share its least loss, although they differ in others. */
bool study_has_floor(const struct study *study, size_t objective);
