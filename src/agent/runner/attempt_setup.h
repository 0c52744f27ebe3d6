/* Makes an attempt's folders and variables before its command starts, and clears them away. */
#pragma once

#include "agent/runner/runner_state.h"

MUST_CHECK int attempt_setup_files(struct runner *runner, struct error *err);

/* Appends the variables that only the worker can know the values of. */
void attempt_setup_variables(struct runner *runner, struct strlist *variables);

/* Follows attempt_setup_files(), whatever its result. */
void attempt_setup_undo(struct runner *runner);

/* Frees the paths of the last attempt's folders, for another runner that may get the same task. */
void attempt_setup_park(struct runner_context *runner_context);
