/* The promises. Each function fails the test if one is broken. */
#pragma once

#include "world.h"

/* After each decision. */
void check_engine(const struct world *world);

/* As an attempt is sent to its worker. */
void check_assignment(const struct world *world, const struct task *task);

/* When the run has ended, from the store alone. */
void check_outcome(struct world *world);
