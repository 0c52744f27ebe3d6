/* Runs a helper program to its end, such as pip or a credential helper. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

struct tool {
    const struct strlist *argv;
    const struct strlist *env; /* NULL for this process's own */
    const char *input;         /* NULL for none */
    bool leaves_stderr;        /* it goes to this process's own, and not to `on_line` */

    /* Gets each line of output, without its end. A very long one is left out. */
    void (*on_line)(void *context, const char *line);
    void *context;
};

/* It shares the terminal, so Ctrl-C ends it too. `*status` is as a shell would give it.
 * ERR_NOT_FOUND if there is no such program. */
MUST_CHECK int tool_run(const struct tool *tool, int *status, struct error *err);
