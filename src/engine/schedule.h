/* Decides what should happen next, from the engine's state and the time alone. */
#pragma once

#include "engine/state.h"

/* Makes every decision that is due. Calling it again changes nothing. Returns when it next needs a
 * call if no event comes first, or NEVER_MS. */
int64_t schedule_run(struct engine *engine, int64_t now_ms);

/* True if no task is unfinished and none is to come. */
bool schedule_is_complete(const struct engine *engine);

/* Returns the grace with which a running task is to be stopped, or NEVER_MS if it is to go on. */
int64_t schedule_stop_grace_ms(const struct engine *engine, const struct task *task);

/* Cancels the attempts that are to stop, unless their agents have already been told. Attempts on
 * gangs are left to engine/gang/ranks.h. */
void schedule_cancel_attempts(struct engine *engine);
