/* Runs one attempt for `drover rerun`; see wire/rerun_request.h. The attempt is set up as a runner
 * sets up any other. Its command then has the user's terminal, nothing watches it, and its files
 * stay on this machine. */
#pragma once

#include "base/error.h"

/* Reads the request from `fd`, which it closes. Returns the status to exit with, as a shell gives
 * it, or -1. */
MUST_CHECK int rerun_run(int fd, struct error *err);
