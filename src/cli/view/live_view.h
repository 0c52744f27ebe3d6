/* The block of lines that shows a run's progress on a terminal, and is redrawn as the run goes. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Adds the block, sized for the terminal on stderr. `last_pruned` describes the trial that was
 * pruned most recently, and may be empty. */
void live_view_add(struct buf *out, const struct run_status *status, const struct buf *last_pruned);
