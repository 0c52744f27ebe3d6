/* Chooses the folder that a run's tasks start in. It is the one that is copied, sent or built into
 * an image, and the file's relative paths start from it. */
#pragma once

#include "client/submit/run_request.h"

/* For a new, parsed request: changes its folder from the file's to the one that `run_from` names.
 * Without that key, a W&B file runs from the current folder if its program is there and not beside
 * the file, as under `wandb agent`. */
MUST_CHECK int project_folder_choose(struct run_request *run_request, struct error *err);

/* For a parsed request that replaces `current`: keeps the folder unless `run_from` has changed. A
 * change is ERR_INVALID unless `reads_code` is set. */
MUST_CHECK int project_folder_revise(struct run_request *run_request,
                                     const struct run_request *current, bool reads_code,
                                     struct error *err);
