/* Follows the quiet spells of the running tasks, to show which have stalled; see stall_rule.h.
 * Nothing is decided from that.
 *
 * A task's peers are the other tasks that are at work, and those that have ended well. What the
 * latter showed is stored as the run's `usual_quiet_ms`, so a new coordinator knows it too.
 * Replicas may be idle for any time, and are never stalled. */
#pragma once

#include "engine/state.h"

/* Takes a reading of the task from one of its workers. The GPU's use is from the worker's
 * latest sample. */
void stall_watch_on_activity(const struct engine *engine, struct task *task,
                             const struct worker *worker, const struct activity *activity,
                             int64_t now_ms);

/* Call this when an attempt has ended, and the task has its new state. */
void stall_watch_on_ending(struct engine *engine, struct task *task);

/* Returns the longest quiet spell of the tasks' peers, or STALL_NO_PEERS. */
int64_t stall_watch_survey(const struct engine *engine);

/* Returns for how long a running task has been quiet if it is stalled, and otherwise 0. `peers_ms`
 * is from stall_watch_survey(). */
int64_t stall_watch_stalled_ms(const struct engine *engine, const struct task *task,
                               int64_t peers_ms, int64_t now_ms);
