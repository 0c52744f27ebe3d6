/* The engine's invariants. Each function fails the test if one is broken. */
#pragma once

#include "world.h"

/* Call after each decision. */
void check_engine(const struct world *world);

/* Call as an attempt is sent to its worker. */
void check_assignment(const struct world *world, const struct task *task);

/* Call when the run has ended. It checks the store alone. */
void check_outcome(struct world *world);
