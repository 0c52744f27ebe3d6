/* Detects a file that holds the lines of two attempts. A script that does not resume still gets its
 * working files back, and may append to one of them. The agent reports what the files show, and
 * this module combines that with the epochs that the script printed. */
#pragma once

#include "engine/state.h"

/* True if the current attempt started over, so that the earlier lines do not belong in the file. */
bool appended_files_are_stale(const struct task *task, enum appended appended);

/* Cancels the attempt if the notice shows that it has read such stale lines. */
void appended_files_on_commit(struct engine *engine, const struct task *task,
                              const struct commit_notice *notice);
