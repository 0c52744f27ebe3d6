/* The keys `nodes` and `launcher`, and what they add to a task's launch. */
#pragma once

#include "spec/launch/launch.h"

/* Checks these keys against the rest. Fails with ERR_INVALID. */
MUST_CHECK int gang_resolve(struct spec *spec, struct error *err);

/* With a launcher, wraps the command in it. Otherwise adds the variables of torch.distributed,
 * except those that the launch already sets. */
void gang_extend_launch(const struct spec *spec, const struct launch_rank *rank,
                        struct launch *launch);
