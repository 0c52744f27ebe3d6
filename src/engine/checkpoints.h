/* Which of a task's checkpoints are kept, and which one an attempt starts from. */
#pragma once

#include "engine/state.h"

/* Call as each attempt begins. Returns where it starts: an id of 0 is the beginning. */
struct commit checkpoints_on_beginning(struct task *task);

/* The commit holds the work up to now, however long its files take to come. A repeat is ignored. */
void checkpoints_announce(struct task *task, const struct commit_notice *notice, int64_t now_ms);

/* Makes `id`, which the current attempt has announced and delivered whole, the latest. False if it
 * is refused. */
bool checkpoints_add(struct engine *engine, struct task *task, int64_t id);

/* Notes whether the script saves before it reports. */
void checkpoints_on_first_report(struct task *task, int64_t now_ms);

/* True if the task's current or last attempt made a commit. */
bool checkpoints_made_by_attempt(const struct task *task);

/* Call as each attempt ends. If it could not resume, or the latest save was left without its
 * report, the next one starts from the commit before. True if the failure is to be put down to the
 * files that it was given, and not charged. */
bool checkpoints_on_ending(struct task *task, const struct ending *ending, bool out_of_retries);

/* Working files serve only to go on after a stop or an interruption. */
void checkpoints_drop_working_only(struct engine *engine, struct task *task);

/* Whether there is a commit from before the one that the attempt was given. The second drops all
 * others. */
bool checkpoints_can_rewind(const struct task *task);
void checkpoints_rewind(struct engine *engine, struct task *task);

/* Drops the commits that the last attempt made. */
void checkpoints_drop_attempts(struct engine *engine, struct task *task);

/* True if it crashed before it got going, so that working files from before are still worth having.
 * It is tried without them if it tripped over them, or as the last resort. */
bool checkpoints_survive_crash(const struct task *task, const struct ending *ending);

/* The task has a result, so only the checkpoint that led to it stays. */
void checkpoints_finalize(struct engine *engine, struct task *task);
