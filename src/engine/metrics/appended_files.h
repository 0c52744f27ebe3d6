/* A script that does not resume still gets its working files back, and may append to one. Then that
 * file has the lines of two attempts. The agent tells what the files show, and this adds what the
 * printed epochs show. */
#pragma once

#include "engine/state.h"

/* True if the current attempt began anew, so that the earlier lines do not belong in the file. */
bool appended_files_is_redone(const struct task *task, enum appended appended);

/* Ends the attempt at once if it has read such lines. */
void appended_files_on_commit(struct engine *engine, const struct task *task,
                              const struct commit_notice *notice);
