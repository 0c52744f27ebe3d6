/* The file's `install` script. */
#pragma once

#include "agent/runner/artifact_client.h"

/* True if there is one, and it has not yet succeeded in this work folder. */
bool install_is_due(const struct artifact_client *files);

/* A container that is restarted keeps its work folder, but not what was installed outside it. This
 * makes the script due again, in a snapshot that it has not run in. */
void install_forget(const char *work_dir);

/* An errand: runs it in the snapshot, with the assignment's variables. If it fails, the end of its
 * output goes to the attempt's log, as drover's own lines, which hold no metrics. */
MUST_CHECK int install_run(const struct artifact_client *files, struct error *err);
