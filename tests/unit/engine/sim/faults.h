/* Injects random faults of workers, connections and disks, and commands from the user. */
#pragma once

#include "world.h"

void faults_tick(struct world *world);
