/* Keeps `pip install -e .` in a task from leaving the user's environment pointing at a private
 * directory that is about to be deleted. */
#pragma once

#include "agent/runner/attempt_file_state.h"

/* Rewrites such installs to point at the submitted folder. It searches the environments in that
 * folder, the environment of the task's program, those on the task's PATH, and the user's own
 * site-packages. */
void editable_install_redirect(const struct attempt_files *files);
