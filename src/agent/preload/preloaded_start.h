/* Decides whether an attempt is forked from the runner's preloading process or starts cold, and
 * tells the user why it is not forked. */
#pragma once

#include "agent/runner/runner_state.h"

/* It makes modules/sitecustomize.py start the recorder, from the folder that it names. */
#define RECORD_VARIABLE "_DROVER_RECORD"

/* Call this in place of task_command_start(), with the same arguments, for an assignment that has
 * PRELOAD_VARIABLE. It sets `runner->group`, which stays 0 if the attempt is stopped first. */
MUST_CHECK int preloaded_start(struct runner *runner, const struct assignment *assignment,
                               const char *folder, struct strlist *variables, struct error *err);

/* Call this when the command's processes have ended. An attempt that gave up because it did not
 * match a preloaded library becomes an interruption, which costs no retry. */
void preloaded_finish(struct runner *runner);
