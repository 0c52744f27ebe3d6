/* Passes a trial's standing on to the search. */
#pragma once

#include "search/task_source.h"
#include "spec/sweep/standing.h"

/* Sets `values`, `misses_require` and `violation` in a trial that is scored or pruned. The trial
 * then borrows from `standing`. */
static inline void trial_set_standing(struct trial *trial, const struct spec *spec,
                                      const struct standing *standing)
{
    /* A pruned trial ended too early to tell, and an earlier run may not have asked. */
    bool may_yet_meet = (trial->state == TRIAL_PRUNED || trial->id < 0) &&
                        standing->requirement == REQUIREMENT_UNKNOWN;
    trial->values = spec->objectives.len > 1 && standing->has_values ? standing->values : NULL;
    trial->misses_require = standing->requirement != REQUIREMENT_MET && !may_yet_meet;
    trial->violation = standing->violation;
}
