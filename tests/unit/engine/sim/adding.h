/* A user who adds trials to the run, at any time and also after it has ended. */
#pragma once

#include "world.h"

/* Adds one of the world's `trials_to_add`, unless the command would have to wait or be refused. */
void adding_give_command(struct world *world);

/* Every added task is stored once, and was left alone by the target and by early stopping. */
void adding_check_outcome(struct world *world);
