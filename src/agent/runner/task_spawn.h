/* Starts a task's command. */
#pragma once

#include <sys/types.h>

#include "wire/message.h"

/* Starts the assignment's command as the leader of a new process group, with no signal blocked.
 * `folder` must be the current directory. `variables` override all others. */
MUST_CHECK int task_command_start(const struct assignment *assignment, const char *folder,
                                  const struct strlist *variables, const int streams[STREAM_COUNT],
                                  pid_t *pid, struct error *err);
