/* Finds the two ways in which the submitted folder can spoil every trial: a file that is linked and
 * not copied has changed, or a trial goes on from what a run by hand left there. */
#pragma once

#include "agent/runner/artifact_client.h"

/* Starts to watch the files that could be such leftovers. */
void snapshot_check_start(struct artifact_client *files);

/* Fails with the file and the remedy: ERR_INVALID for a leftover, and otherwise ERR_CONFLICT. */
MUST_CHECK int snapshot_check_run(struct artifact_client *files, struct error *err);
