/* Prepares an attempt's folders and variables before its command starts, and cleans them up
 * afterwards. */
#pragma once

#include "agent/runner/runner_state.h"

MUST_CHECK int attempt_setup_files(struct runner *runner, struct error *err);

/* Appends the variables whose values only the worker knows. */
void attempt_setup_variables(struct runner *runner, struct strlist *variables);

/* Call this after attempt_setup_files(), even if that failed. */
void attempt_setup_clean_up(struct runner *runner);

/* Renames the last attempt's pooled directories, to free their paths for another runner that may
 * get the same task. */
void attempt_setup_park(struct runner_context *context);
