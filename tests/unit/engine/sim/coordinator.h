/* Drives the engine as src/coordinator does, and can die at any point of that. */
#pragma once

#include "world.h"

void coordinator_tick(struct world *world);

/* Takes a message that the agent has sent on its connection. */
void coordinator_receive(struct world *world, struct agent *agent, const struct message *message);

/* Kills the coordinator. A new one takes over some ticks later. */
void coordinator_crash(struct world *world);

/* From now on no commit reaches the disk, and the next crash is a loss of power. */
void coordinator_stall_disk(struct world *world);
