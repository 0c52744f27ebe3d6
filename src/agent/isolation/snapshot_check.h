/* Detects two ways in which the submitted folder can invalidate every trial: a file that is
 * linked rather than copied has changed, or a trial resumes from a leftover file of an earlier
 * manual run. */
#pragma once

#include "agent/runner/artifact_client.h"

/* Starts to watch the files that could be leftovers. */
void snapshot_check_start(struct attempt_files *files);

/* Fails with the file and the remedy: ERR_INVALID for a leftover, and otherwise ERR_CONFLICT. */
MUST_CHECK int snapshot_check_run(struct attempt_files *files, struct error *err);
