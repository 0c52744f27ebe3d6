/* The keys `nodes` and `launcher`, and what they add to a task's launch. */
#pragma once

#include "spec/launch/launch.h"

/* Checks them against the other keys. */
MUST_CHECK int gang_settle(struct spec *spec, struct error *err);

/* Adds a rank's variables, but for those that the launch has, and puts any launcher before its
 * command. */
void gang_extend_launch(const struct spec *spec, const struct launch_rank *rank,
                        struct launch *launch);
