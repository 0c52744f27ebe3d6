/* Which tasks a sweep or a job makes next: the missing repeats of its trials, and then new trials.
 * Without `repeats` a trial is one task, and the engine has no table of trials.
 *
 * A limit on the search, such as `run_cap` or `budget`, counts whole trials. So a trial that has
 * begun still gets its repeats once it is used up, as does a finalist that has had some. */
#pragma once

#include "engine/state.h"
#include "search/trial_table.h"

/* Returns how many new trials may still begin, or TASK_SOURCE_ENDLESS. */
int64_t trials_count_new(const struct engine *engine);

/* Returns how many tasks could be made without waiting for a result, or TASK_SOURCE_ENDLESS. */
int64_t trials_count_uncreated(const struct engine *engine);

/* Returns how many more tasks are expected after those, if no trial is stopped early. */
int64_t trials_count_deferred(const struct engine *engine);

/* True if the next task is a repeat of a trial that has begun, and so needs no suggestion. */
bool trials_has_repeat_due(const struct engine *engine);

/* Returns the next task, or NULL if the search is not ready. Some task must be uncreated. */
struct task *trials_create_task(struct engine *engine);

/* True if the task is the first of its trial, or the run has no `repeats`. */
bool trials_is_first(const struct engine *engine, int64_t task);

/* True if the task is one of the repeats that `confirm` added. */
bool trials_is_confirming(const struct engine *engine, int64_t task);

/* True if the run has `confirm`, and has nothing left to run. */
bool trials_are_confirmed(const struct engine *engine);

/* Returns new text that says which part of `budget` keeps tasks from being made, or NULL. */
char *trials_explain_budget(const struct engine *engine);
