/* Lists a queue's items where its tasks will find them. */
#pragma once

#include "agent/runner/artifact_client.h"

/* An errand, for the folder that tasks run in: lists the assignment's `list_path`, and delivers the
 * list. ERR_INVALID if there is no item, or a bad one. */
MUST_CHECK int item_lister_run(const struct artifact_client *files, struct error *err);
