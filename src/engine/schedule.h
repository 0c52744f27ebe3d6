/* Decides what should happen next, from the ledger and the time alone. */
#pragma once

#include "engine/state.h"

/* Calling it again changes nothing. Returns when it next needs a call, if no news comes first. */
int64_t schedule_run(struct engine *engine, int64_t now_ms);

/* How many new tasks schedule_run() would start now, if their items and parameters were ready. */
int64_t schedule_count_openings(const struct engine *engine, int64_t now_ms);

/* True if no task is open, and none is to come. */
bool schedule_is_spent(const struct engine *engine);
