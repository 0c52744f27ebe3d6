/* What must hold of `finish` in a simulated run. */
#pragma once

#include "world.h"

/* Call after each of the engine's decisions. It also notes whom a new attempt is for. */
void finish_check_step(struct world *world);

/* Call for any task that is sent to a worker. */
void finish_check_assignment(const struct world *world, const struct task *task);

/* Call once the run has ended. Returns how many folders `finish` keeps. */
size_t finish_check_outcome(struct world *world);
