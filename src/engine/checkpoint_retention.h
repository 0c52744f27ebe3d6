/* Decides which of a task's commits are kept, and which one an attempt starts from. A task keeps
 * its latest commit, and the previous one in case the latest turns out to be unusable, or to lack a
 * report. */
#pragma once

#include "engine/state.h"

/* No commit has a lower id. */
#define ALL_COMMITS 1

/* Call as an attempt begins. Returns the commit to start from, whose id is 0 if there is none. */
struct commit checkpoint_retention_on_beginning(const struct task *task);

/* Records that a commit holds the work up to this point of the output, however long its files take
 * to arrive. A repeated notice is ignored. */
void checkpoint_retention_announce(const struct engine *engine, struct task *task,
                                   const struct commit_notice *notice, int64_t now_ms);

/* Makes `id` the latest commit, once the current attempt has announced it and delivered all its
 * files. Returns false if it is refused. */
bool checkpoint_retention_add(struct engine *engine, struct task *task, int64_t id);

/* True if the task's current or last attempt made a commit. */
bool checkpoint_retention_made_by_attempt(const struct task *task);

/* Call as an attempt ends. If it could not resume, the next attempt starts from the previous
 * commit. Returns true if the files that it was given are to blame for its failure, so that the
 * failure is not to be charged. */
bool checkpoint_retention_on_ending(struct task *task, const struct ending *ending,
                                    bool out_of_retries);

/* Drops the latest commits while they hold only working files. Those are of use only after a stop
 * or an interruption. */
void checkpoint_retention_drop_working_only(struct engine *engine, struct task *task);

/* Drops the commit `id` and all later ones. */
void checkpoint_retention_drop_from(struct engine *engine, struct task *task, int64_t id);

/* Drops the commits that the last attempt made. */
void checkpoint_retention_drop_attempts(struct engine *engine, struct task *task);

/* True if the attempt crashed before its first report, so that earlier working files are still
 * worth keeping. The task is tried without them if they caused the crash, or as a last resort. */
bool checkpoint_retention_survive_crash(const struct task *task, const struct ending *ending);

/* Call once the task has a result. Keeps only the commit that led to it. */
void checkpoint_retention_finalize(struct engine *engine, struct task *task);
