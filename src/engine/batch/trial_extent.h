/* What a trial's reports and parameters say about its length and speed. */
#pragma once

#include "engine/state.h"

/* `row` holds the task's latest report. `max_iter` comes before a total that the script prints. */
struct trial_extent trial_extent_of(const struct spec *spec, const struct task *task,
                                    const struct journal_row *row);

/* Returns what one step takes, or NaN. It goes by the current attempt alone, and leaves out the
 * time that it took to start. */
double trial_extent_step_ms(const struct task *task);
