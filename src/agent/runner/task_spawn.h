/* Starts a task's command. */
#pragma once

#include <sys/types.h>

#include "wire/message.h"

/* Starts the assignment's command as the leader of a new process group, with no signal blocked.
 * `folder` must be the current directory. `variables` override all others. */
MUST_CHECK int task_command_start(const struct assignment *assignment, const char *folder,
                                  const struct strlist *variables, const int streams[STREAM_COUNT],
                                  pid_t *pid, struct error *err);

/* The functions below are the steps of task_command_start(). */

/* Appends all the variables that the command gets. */
void task_command_add_environment(const struct assignment *assignment, const char *folder,
                                  const struct strlist *variables, struct strlist *out);

/* Makes the pipes block again. The previous task may have changed that, as Node.js does. */
void task_streams_reset(const int streams[STREAM_COUNT]);

/* `env` is the whole environment, and its PATH is the one that is searched. */
MUST_CHECK int task_spawn(char **argv, char **env, const int streams[STREAM_COUNT], pid_t *pid,
                          struct error *err);

/* Like task_spawn(), but the command keeps this process's streams and process group. */
MUST_CHECK int task_spawn_on_terminal(char **argv, char **env, pid_t *pid, struct error *err);
