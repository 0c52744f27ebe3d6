/* What a trial's reports and parameters say about its length and speed. */
#pragma once

#include "engine/state.h"

/* Returns what the task's latest report shows, which there must be. `max_iter` comes before a total
 * that the script prints. */
struct trial_extent trial_extent_of(struct engine *engine, const struct task *task);

/* Returns what all of its reports show, for a task whose series has been built anew. */
struct trial_extent trial_extent_of_history(struct engine *engine, const struct task *task);

/* Returns what one step takes, or NaN. It goes by the current attempt alone, and leaves out the
 * time that it took to start. */
double trial_extent_step_ms(const struct task *task);
