/* Lists a queue's items on a worker, where its tasks will find them. */
#pragma once

#include "agent/runner/attempt_file_state.h"

/* A subprocess_fn that lists the assignment's `list_path` and uploads the list. Call it in the
 * tasks' working folder. Fails with ERR_INVALID if there is no item, or an invalid one. */
MUST_CHECK int item_lister_run(const struct attempt_files *files, struct error *err);
