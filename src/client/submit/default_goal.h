/* Chooses `metric.goal` for a file that has none. It is decided once, from the metric's name, and
 * stored as a --set setting. The run therefore keeps it if a later version guesses differently. */
#pragma once

#include "client/submit/run_request.h"

/* Removes the stored setting from those that a request inherited from the previous revision. */
void default_goal_remove(struct run_request *run_request);

/* Adds the setting to a parsed request if it needs one, and parses it again. `current` is the
 * revision that the request replaces, or NULL. Fails with ERR_INVALID for a new `metric.target`
 * without a goal. */
MUST_CHECK int default_goal_apply(struct run_request *run_request,
                                  const struct run_request *current, struct error *err);
