/* Uploads a running task's checkpoints in the background, one at a time, each in a subprocess. */
#pragma once

#include "agent/checkpoint/partial_save.h"
#include "agent/runner/subprocess.h"
#include "wire/connection.h"

/* Takes the latest scan as the next commit, and sends its notice to the agent. `at_signal` is NULL
 * while the task runs. */
MUST_CHECK int checkpoint_upload_announce(struct attempt_files *files, struct connection *agent,
                                          const struct at_signal *at_signal, struct error *err);

/* Starts and finishes uploads, and returns the time of the next call. Also call it when the
 * subprocess has been reaped. A failed upload is retried later. */
int64_t checkpoint_upload_tick(struct attempt_files *files, struct subprocess *subprocess,
                               struct connection *agent);

/* Scans again, and returns true if the upload in progress can still be committed. */
bool checkpoint_upload_is_valid(struct attempt_files *files);

/* Ends the upload in progress, killing it if it has not finished. */
void checkpoint_upload_finish(struct attempt_files *files, struct subprocess *subprocess);
