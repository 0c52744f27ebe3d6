/* A user who cancels, pauses, resumes and retries single tasks, and what must then hold. */
#pragma once

#include "world.h"

/* Gives a random command, which may well be refused. */
void steering_give_command(struct world *world);

/* Call while the run is at rest. If it waits for tasks that were paused by hand, this resumes or
 * cancels one. */
void steering_release_paused(struct world *world);

/* A task that was cancelled or paused begins no attempt, and changes its state only as asked. */
void steering_check_engine(const struct world *world);

/* The run's counts agree with its tasks, and each command that was not undone has had its effect.
 */
void steering_check_outcome(struct world *world);
