/* The goal of a file that states none. It is decided once, from the metric's name, and stored as a
 * setting. So a run keeps it under any later rules, and any coordinator reads it alike. */
#pragma once

#include "client/submit/run_request.h"

/* Removes that setting from those that a draft took over from the one that it revises. */
void default_goal_remove(struct run_request *run_request);

/* For a parsed draft: adds the setting where it is due, and parses again. `current` is the draft
 * that this one revises, or NULL. ERR_INVALID for a new `metric.target` without a goal. */
MUST_CHECK int default_goal_apply(struct run_request *run_request,
                                  const struct run_request *current, struct error *err);
