/* How much of `budget` a sweep's search has used. Under `confirm` the search leaves enough of it
 * for the finalists' repeats. */
#pragma once

#include "engine/state.h"

/* Returns what the run has used, plus what is reserved for `confirm`. */
struct spec_budget search_budget_used(const struct engine *engine);

/* Returns the key of the part of `budget` that lets no finalist begin its repeats, or NULL. */
const char *search_budget_exhausted_for_finalists(const struct engine *engine);

/* Returns how many GPUs a running task holds, which is a fraction if tasks share one. */
double search_budget_gpus_per_task(const struct engine *engine);
