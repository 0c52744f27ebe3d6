/* Which of a sweep's parameters mattered. It uses only the order of the trials' values and of each
 * parameter's, so neither a log scale nor one wild score makes any difference. */
#pragma once

#include "base/json.h"

#define IMPORTANCE_LEAST_TRIALS 16

struct importance;

NEVER_NULL struct importance *importance_new(bool maximize);

void importance_free(struct importance *importance);
DEFINE_AUTO(struct importance, importance_free)

/* Takes note of a task as `results` lists it. A pruned one counts with the value that it reached,
 * and one that failed or diverged as the worst, unless it has a value by another metric than the
 * run's. One that has not ended is passed over. */
void importance_add(struct importance *importance, const json_t *task);

/* Gives a new object, as `results --importance --json` prints it. The same tasks give the same
 * answer. */
json_t *importance_measure(const struct importance *importance);
