/* Prepares an attempt's folders and variables before its command starts, and cleans them up
 * afterwards. */
#pragma once

#include "agent/runner/runner_state.h"

/* Both borrow their arguments. `kept_connection` may be NULL. */
struct runner_context runner_context_new(const struct agent_config *config,
                                         const struct runner_fds *fds,
                                         struct kept_connection *kept_connection);
struct runner runner_new(struct runner_context *context, const struct assignment *assignment);

void runner_context_free(struct runner_context *context);

MUST_CHECK int attempt_setup_files(struct runner *runner, struct error *err);

/* Returns a copy of the assignment whose command and variables have the paths that only the worker
 * knows. Those two lists are put in the empty `argv` and `env`, which the caller frees. */
struct assignment attempt_setup_fill_in(const struct attempt_files *files, struct strlist *argv,
                                        struct strlist *env);

/* Appends the variables whose values only the worker knows. */
void attempt_setup_variables(struct runner *runner, struct strlist *variables);

/* Call this after attempt_setup_files(), even if that failed. */
void attempt_setup_clean_up(struct runner *runner);

/* Renames the last attempt's pooled directories, to free their paths for another runner that may
 * get the same task. */
void attempt_setup_park(struct runner_context *context);
