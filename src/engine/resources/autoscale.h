/* Feeds the workers' readings to the scaling rule, and keeps what it decides. */
#pragma once

#include "engine/state.h"

/* Does nothing without `autoscale`. Returns when it next wants a call. */
int64_t autoscale_run(struct engine *engine, int64_t now_ms);

/* True if `a` is missed less than `b`: it is not at work yet, or has less to do. */
bool autoscale_is_idler(const struct engine *engine, const struct worker *a, const struct worker *b,
                        int64_t now_ms);
