/* Keeps `pip install -e .` in a task from leaving the user's environment pointing at a private
 * folder that is about to be deleted. */
#pragma once

#include "agent/runner/artifact_client.h"

/* Has such installs name the submitted folder instead. It looks in the environments of that folder,
 * in that of the task's program, in those on its PATH, and in the user's own packages. */
void editable_install_point_back(const struct artifact_client *files);
