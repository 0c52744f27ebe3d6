/* Makes an attempt's folders and variables before its command starts, and clears them away. */
#pragma once

#include "agent/runner/runner_state.h"

MUST_CHECK int set_up_files(struct runner *runner, struct error *err);

/* Appends the variables that only the worker can know the values of. */
void set_up_variables(struct runner *runner, struct strlist *variables);

/* Follows set_up_files(), whatever its result. */
void set_up_undo(struct runner *runner);

/* Frees the paths of the last attempt's folders, for another runner that may get the same task. */
void set_up_park(struct post *post);
