/* Runs one blocking operation on an attempt's files in a forked child, so that the runner can
 * kill it. */
#pragma once

#include <sys/types.h>

#include "agent/runner/attempt_file_state.h"

typedef int subprocess_fn(const struct attempt_files *files, struct error *err);

/* A zeroed struct is not running. */
struct subprocess {
    bool is_running; /* true until subprocess_finish() */
    pid_t pid;       /* the code that reaps the child clears this and sets `status` */
    int status;
    int error_fd;
    int64_t began_ms;
};

/* The child closes `private_fd`. */
MUST_CHECK int subprocess_start(struct subprocess *subprocess, subprocess_fn *function,
                                const struct attempt_files *files, int private_fd,
                                struct error *err);

/* Returns the function's result and error. A child that has not been reaped yet is killed first. */
MUST_CHECK int subprocess_finish(struct subprocess *subprocess, struct error *err);
