/* A parameter that is null is passed to the command as None. If argparse rejects that, the run
 * leaves the flag out from then on, so that the script's own default applies. */
#pragma once

#include "engine/state.h"

/* Gives the task's next attempt the flags that are known to be rejected. */
void null_flags_begin(const struct engine *engine, struct task *task);

/* Call for an attempt that failed. If argparse rejected a None that it was passed, this records the
 * flag, replaces the reason and returns true. */
bool null_flags_on_failure(struct engine *engine, const struct task *task, int64_t now_ms,
                           struct buf *reason);
