/* Null is passed as None. Where argparse rejects that, the flag is left out from then on. */
#pragma once

#include "engine/state.h"

/* Gives a task's new attempt the flags that are known to be rejected. */
void null_flags_begin(const struct engine *engine, struct task *task);

/* For an attempt that failed: true if argparse rejected a None that it was passed, so that the next
 * one will do without. It then replaces the reason. */
bool null_flags_on_failure(struct engine *engine, const struct task *task, int64_t now_ms,
                           struct buf *reason);
