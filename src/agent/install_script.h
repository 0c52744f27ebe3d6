/* Runs the spec's `install` script. */
#pragma once

#include "agent/runner/attempt_file_state.h"

/* True if there is a script and it has not yet succeeded in this work folder. */
bool install_script_is_due(const struct attempt_files *files);

/* Makes the script due again, and deletes the snapshots that it ran in. A restarted container
 * keeps its work folder, but loses what was installed outside it. */
void install_script_reset(const char *work_dir);

/* A subprocess_fn that runs the script in the snapshot, with the assignment's variables. On
 * failure, the end of the script's output goes to the attempt's log with a "drover:" prefix, so
 * that it is not read for metrics. */
MUST_CHECK int install_script_run(const struct attempt_files *files, struct error *err);
