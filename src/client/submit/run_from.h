/* Chooses the folder that a run's tasks start in. It is the one that is copied, sent or built into
 * an image, and the file's relative paths start from it. */
#pragma once

#include "client/submit/run_request.h"

/* For a new, parsed draft, whose folder is still its file's: takes the one that `run_from` names.
 * Without that key, a W&B file whose program is in the current folder and not in its own runs from
 * the current one, as under `wandb agent`. */
MUST_CHECK int run_from_choose(struct run_request *run_request, struct error *err);

/* A parsed draft that revises `current` keeps its folder unless `run_from` has changed, which is
 * ERR_INVALID if the code is not being read again. */
MUST_CHECK int run_from_revise(struct run_request *run_request, const struct run_request *current,
                               bool reads_code, struct error *err);
