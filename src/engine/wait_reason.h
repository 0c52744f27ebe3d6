/* Says what a run is waiting for. */
#pragma once

#include "engine/state.h"

/* Adds why the run has fewer tasks going than it was asked to have. False if it is not waiting. */
bool wait_reason_explain(const struct engine *engine, int64_t now_ms, struct buf *out);
