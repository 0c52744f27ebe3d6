/* Writes a task's generated configuration file. It goes next to the user's own, because such
 * files often refer to others by relative paths. If that folder is not writable, it goes in the
 * work folder. */
#pragma once

#include "agent/runner/attempt_file_state.h"

/* Writes the file, if the assignment has one. The working folder must exist. The file does not
 * count as an output. */
MUST_CHECK int config_file_write(struct attempt_files *files, struct error *err);

/* The coordinator refers to the file by its path in the work folder. This replaces that path,
 * within `words`, by the one where the file was written. */
void config_file_fill_in(const struct attempt_files *files, struct strlist *words);

void config_file_discard(struct attempt_files *files);
