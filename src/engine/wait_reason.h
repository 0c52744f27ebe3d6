/* Says what a run is waiting for. */
#pragma once

#include "engine/state.h"

/* Adds why the run has fewer tasks going than it was asked to have. False if it is not waiting. */
bool waiting_explain(const struct ledger *ledger, int64_t now_ms, struct buf *out);
