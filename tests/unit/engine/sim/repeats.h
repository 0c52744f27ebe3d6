/* Sweeps with `repeats`, and a check of their outcome that does not use the table of trials. */
#pragma once

#include "world.h"

/* Adds `repeats`, and perhaps `confirm`, to the keys. Returns the number of trials, which is small
 * enough for each to have all its repeats within MAX_TASKS. */
int64_t repeats_draw(struct world *world, struct buf *keys);

/* Checks that a finished sweep has lost and doubled no repeat, and names the best mean. */
void repeats_check_outcome(struct world *world);
