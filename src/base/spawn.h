/* Starts a child process in a known state. By default it gets default signal handling, its own
 * session, /dev/null for input, and only the descriptors that are passed to it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/strlist.h"

/* The first of `pass_fds` has this number in the child, and the rest follow it. */
#define SPAWN_FIRST_FD 3

struct spawn {
    const char *program; /* found on this process's PATH if it has no slash */
    const struct strlist *argv;
    const struct strlist *env; /* NULL to inherit the environment */
    int stdout_fd;             /* -1 for /dev/null */
    int stderr_fd;             /* -1 for /dev/null */
    const int *pass_fds;
    size_t pass_len;
    bool keeps_terminal; /* the child stays in this process's session and process group */
    bool keeps_stdin;
    int stdin_fd; /* used unless `keeps_stdin`; 0 for /dev/null */
};

/* The caller must reap the child. Fails with ERR_NOT_FOUND if there is no such program. */
MUST_CHECK int spawn_start(const struct spawn *spawn, pid_t *pid, struct error *err);
