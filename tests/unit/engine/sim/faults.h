/* What machines, networks and users do to a run. */
#pragma once

#include "world.h"

void mishaps_tick(struct world *world);
