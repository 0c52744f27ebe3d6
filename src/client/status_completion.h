/* Adds to a coordinator's status what only the client knows, or what an older coordinator lacks. */
#pragma once

#include "platform/run_handle.h"

/* Gives `status`, which may be NULL, the run's fixed name, its `owner` and its `gpus`, and makes
 * the best task's `command` work in this shell. A run that `is_orphaned` and still serves gets the
 * state RUN_STATUS_UNSUPERVISED. */
void status_complete(const struct run_handle *handle, json_t *status, bool is_orphaned);
