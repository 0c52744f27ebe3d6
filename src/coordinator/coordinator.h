/* The coordinator's process, which owns one run. */
#pragma once

#include "platform/coordinator_host.h"

/* Opens the mode's host with `args`, and serves its run until that is inactive and no client needs
 * it. If a client started the coordinator, that client is told whether the start worked
 * (ERR_TRANSIENT if another coordinator has the run), and only errors that cannot be sent to it are
 * returned. */
MUST_CHECK int coordinator_run(const struct coordinator_mode *mode, char **args, struct error *err);
