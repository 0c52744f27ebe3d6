/* A task that worked in place left its results in the user's folder. A private copy of that folder
 * only links to large files and large folders, so a rerun would write over those results. */
#pragma once

#include "agent/runner/attempt_file_state.h"
#include "wire/rerun_request.h"

/* Replaces the private folder's links to files that the task may have written by copies, also
 * within linked folders. Other large files that were written since the run began are copied too, up
 * to a limit, since a task that failed may get further now. The copies do not count as changes. */
MUST_CHECK int earlier_results_unlink(struct attempt_files *files, struct rerun_history history,
                                      struct error *err);
