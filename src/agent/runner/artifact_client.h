/* Downloads an attempt's inputs from the coordinator, and uploads its checkpoints and outputs.
 * These calls block and retry while the coordinator is unreachable, so they run in a subprocess
 * that the runner can kill. */
#pragma once

#include <signal.h>

#include "agent/runner/attempt_file_state.h"

MUST_CHECK int artifact_client_fetch_snapshot(const struct attempt_files *files, struct error *err);

/* False if artifact_client_fetch() has nothing to do. */
bool artifact_client_needs_fetch(const struct attempt_files *files);

/* Downloads the checkpoint, the output of `prepare`, and the code. */
MUST_CHECK int artifact_client_fetch(const struct attempt_files *files, struct error *err);

/* Tells the uploading subprocess that its upload has become UPLOAD_CONFIRMED. The signal must be
 * blocked. */
#define ARTIFACT_CLIENT_CONFIRM_SIGNAL SIGUSR1

/* Commits `checkpoint.uploading` as `next_checkpoint_id` while the task runs. Fails with
 * ERR_CONFLICT if the task changed the files too soon, or if the attempt is no longer the
 * current one. */
MUST_CHECK int artifact_client_commit_running(const struct attempt_files *files, struct error *err);

/* Like artifact_client_commit_running(), but for a task that has ended, whose files need no
 * pinning. */
MUST_CHECK int artifact_client_commit_final(const struct attempt_files *files, struct error *err);

MUST_CHECK int artifact_client_upload_output(const struct attempt_files *files, struct error *err);

/* Uploads `folder` as FOLDER_ITEMS. */
MUST_CHECK int artifact_client_upload_items(const struct attempt_files *files, const char *folder,
                                            struct error *err);
