/* Chooses the stored code that `pull --code` fetches. */
#pragma once

#include "client/pull/folder_download.h"
#include "coordinator/api_types/task_row.h"

/* Gives the revision that the task's last attempt ran, and the folder that holds its code. If
 * `task` is NULL it gives the current revision. Fails with ERR_NOT_FOUND if no code was stored. */
MUST_CHECK int pull_code_choose(struct client *client, const struct task_row *task,
                                int64_t *revision, struct folder_id *folder, struct error *err);

/* Prints a warning that names the entries that are only links to absolute paths. */
void pull_code_warn_of_links(const struct tree *code);
