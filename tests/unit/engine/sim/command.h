/* A simulated command, and the runner around it. */
#pragma once

#include "world.h"

/* The world owns the result. The command resumes from the checkpoint `restored`, unless that is 0.
 */
struct command *command_new(struct world *world, int64_t worker, struct attempt_id id,
                            int64_t restored);

/* Runs one epoch, or waits for an upload. */
void command_tick(struct world *world, struct command *command, bool on_bad_worker);

/* With no grace it ends at once. Otherwise it may save first. */
void command_stop(struct command *command, enum outcome outcome, int64_t grace_ms);

/* Returns that rank's command in the same attempt, or NULL if it never began. */
const struct command *command_of_rank(const struct world *world, const struct command *command,
                                      int64_t rank);

bool command_has_succeeded(const struct command *command);

/* A new coordinator does not know which rank ended first, so after a crash a peer error counts too.
 */
bool command_failed_by_itself(const struct command *command);
