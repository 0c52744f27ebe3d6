/* The files that `drover pull` can fetch of one task, as the page lists them. */
#pragma once

#include "client/client.h"

#define TASK_FILES_MAX_LISTED 200

/* Gives a new object with these members:
 *
 * - "files": at most `limit` files and links, those nearest to the top first. Each has a "path",
 *   a "size" or a link's "target", and "in_checkpoint" if it is not in the output.
 * - "count" and "bytes": of all the files, listed or not.
 * - "has_checkpoint": true if `pull --checkpoints` would fetch more.
 * - "on": shell words that a command needs to find the run, each after a space. */
MUST_CHECK int task_files_read(struct client *client, int64_t task, int64_t limit, json_t **out,
                               struct error *err);
