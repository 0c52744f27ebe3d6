/* Carries out what the rule for early stopping decides: which trials are stopped or paused, and
 * which of the paused ones are resumed or given up. */
#pragma once

#include "engine/state.h"

#define TARGET_REACHED "the target was reached"

/* Asks the rule about a running task that has just reported, and has the task pruned or paused if
 * it says so. A task is not judged while it is being paused, nor until it has got beyond the step
 * of its last pause, so every pause is at a later step than the one before. A task that a
 * user has steered is never judged. */
void paused_trials_judge(struct engine *engine, struct task *task, struct trial_extent extent);

/* Counts the tasks that the rule has paused, and not those that were paused by hand. */
int64_t paused_trials_count(const struct engine *engine);

/* True if the paused trials are to be reviewed now, by calls to paused_trials_choose(). That is so
 * after paused_trials_request_review(), and otherwise at most once a second while a slot is free.
 */
bool paused_trials_begin_review(struct engine *engine, int64_t now_ms);
void paused_trials_request_review(struct engine *engine);

/* Returns the paused task to act on next, or 0. If it is to be given up and not resumed, this adds
 * the reason. */
int64_t paused_trials_choose(struct engine *engine, struct buf *reason);

/* Returns when a review is needed even if nothing else happens, or NEVER_MS. */
int64_t paused_trials_wake_ms(const struct engine *engine, int64_t now_ms);
