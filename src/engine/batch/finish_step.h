/* The file's `finish`, which runs as FINISH_TASK once all other tasks have ended, on a worker of
 * its own. It is not counted among the run's tasks and has no score.
 *
 * The run's record says for which winner it last began. It is due again only if the winner has
 * changed since, or in a run without a metric if more tasks have succeeded. Tasks that are added
 * while an attempt of it runs wait for that attempt to end. */
#pragma once

#include "engine/state.h"

/* True if it has begun at some time, and the results that it began with no longer hold. */
bool finish_step_is_outdated(const struct engine *engine);

/* True if the tasks have ended, and it has yet to run, or to be skipped, for their results. */
bool finish_step_is_due(const struct engine *engine);

/* Lets the other tasks go first, if it is under way between two attempts and is no longer due as it
 * began. */
void finish_step_postpone_if_needed(struct engine *engine);

/* Call when it is due and not under way. `task` is FINISH_TASK, and `winner` is the record of
 * engine_best(), or NULL. It goes on from its checkpoint only if it was postponed and is not
 * outdated. */
void finish_step_begin(struct engine *engine, struct task *task, const struct task_record *winner);

/* Like finish_step_begin(), for a command that needs a winner when there is none. */
void finish_step_skip(struct engine *engine);

/* Call as any attempt begins. A pruned winner that is retried counts as a new one. */
void finish_step_on_task_beginning(struct engine *engine, const struct task *task);

/* Call once an attempt of FINISH_TASK has been recorded. */
void finish_step_on_ending(struct engine *engine, const struct task *task);

/* Makes it due again if it has failed. */
void finish_step_retry(struct engine *engine);

/* Returns why it has failed for the present results, or NULL. */
const char *finish_step_failure(const struct engine *engine);
