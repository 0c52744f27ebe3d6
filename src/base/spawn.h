/* Starts a helper program with a clean slate: default signal handling, its own session, /dev/null
 * for input, and no descriptor but those given. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* The first of `pass_fds` has this number in the child, and the rest follow it. */
#define SPAWN_FIRST_FD 3

struct spawn {
    const char *program; /* found on this process's PATH if it has no slash */
    const struct strlist *argv;
    const struct strlist *env; /* NULL for this process's own */
    int stdout_fd;             /* -1 for /dev/null */
    int stderr_fd;             /* -1 for /dev/null */
    const int *pass_fds;
    size_t pass_len;
    bool keeps_terminal; /* it stays in this process's session and group */
    bool keeps_stdin;
    int stdin_fd; /* otherwise; 0 for /dev/null */
};

/* The caller reaps the child. ERR_NOT_FOUND if there is no such program. */
MUST_CHECK int spawn_start(const struct spawn *spawn, pid_t *pid, struct error *err);
