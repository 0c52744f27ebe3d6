/* The Pareto front of a growing set of trials: those that no other trial dominates. One trial
 * dominates another if none of its losses is higher and at least one is lower, so trials with equal
 * losses are on the front together. */
#pragma once

#include "spec/spec.h"

struct front_point {
    int64_t id;                         /* not negative, and small enough to index an array */
    double losses[SPEC_MAX_OBJECTIVES]; /* finite, and 0 beyond the front's width */
};

/* Start with only `width` set. Adding is cheap, because the work waits for the next question. */
struct pareto_front {
    size_t width;
    struct front_point *points; /* the front, and after it the points that were added since */
    size_t len;
    size_t settled;
    bool *is_member; /* by id */
    size_t id_limit;
};

/* Each id may be added once. */
void pareto_front_add(struct pareto_front *front, const struct front_point *point);

/* Returns the number of members, which are then the first of `points`. They are in order of their
 * first loss, then of their other losses, and then of their ids. */
size_t pareto_front_settle(struct pareto_front *front);

bool pareto_front_has(struct pareto_front *front, int64_t id);

void pareto_front_free(struct pareto_front *front);
DEFINE_AUTO_STRUCT(struct pareto_front, pareto_front_free)
