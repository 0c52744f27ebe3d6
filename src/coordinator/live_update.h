/* Gives a job, a sweep or a queue a new revision while it has workers. The revision may differ only
 * in the keys of spec/live_keys.h, so the workers and the running attempts go on as they are. */
#pragma once

#include "coordinator/loaded_run.h"

/* Fails with ERR_CONFLICT or ERR_INVALID if the run cannot go on under `next` without a stop. */
MUST_CHECK int live_update_check(const struct loaded_run *run, struct revision *next,
                                 struct error *err);

/* Takes a revision that has passed the check, applies it, and saves the run. */
MUST_CHECK int live_update_apply(struct loaded_run *run, struct revision *next, struct error *err);

/* Returns a new warning if the run is a sweep that will begin no more trials, and otherwise NULL.
 */
char *live_update_warn_of_end(const struct engine *engine);
