/* Keeps the threads of a revision's tasks the same, since they can change results. The worker that
 * gets the revision's first task decides them, and the revision stores them as variables. A run of
 * store format 1 has none. spec/launch/library_defaults.h has the rules. */
#pragma once

#include "coordinator/loaded_run.h"

/* Appends the library variables of an attempt of `revision` on this worker, and first stores the
 * revision's threads if they have not been decided. `prepare` and `finish` run alone, so they
 * decide nothing. */
MUST_CHECK int thread_share_extend_env(const struct loaded_run *run, struct revision *revision,
                                       const struct worker *worker, const struct task_record *task,
                                       struct strlist *env, struct error *err);

/* Takes the thread variables out of a shell's environment if the revision has decided them, and
 * adds a warning for each one whose value is thereby lost. */
void thread_share_hide_shell(const struct revision *revision, struct strlist *environment,
                             struct strlist *warnings);

/* Returns a new warning if the run now has more tasks at once than its threads allow for, or NULL.
 */
char *thread_share_warn_of_scale(const struct loaded_run *run);
