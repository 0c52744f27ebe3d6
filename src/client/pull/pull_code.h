/* Chooses the stored code that `pull --code` fetches. */
#pragma once

#include "client/pull/fetch.h"
#include "coordinator/api_types/task_row.h"

/* Gives the revision that the task's last attempt ran, or for NULL the current one, and the folder
 * that holds its code. ERR_NOT_FOUND, with the cause, if none was stored. */
MUST_CHECK int pull_code_choose(struct client *client, const struct task_row *task,
                                int64_t *revision, struct folder_id *folder, struct error *err);

/* Says which entries of the listed code are only links to a place outside it. */
void pull_code_warn_of_links(const struct tree *code);
