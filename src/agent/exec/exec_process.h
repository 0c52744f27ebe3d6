/* The command of an exec session, on a terminal or on pipes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "wire/exec_messages.h"

/* The descriptors are this process's ends. They do not block, and each is -1 once it is closed. */
struct exec_process {
    pid_t pid; /* it leads a session */
    int stdin_fd;
    int stdout_fd; /* with a terminal, that and `stdin_fd` are both its master */
    int stderr_fd; /* -1 if errors go to the terminal */
};
#define EXEC_PROCESS_NONE                                                                          \
    ((struct exec_process){ .stdin_fd = -1, .stdout_fd = -1, .stderr_fd = -1 })

/* Starts the command, or else a shell, in the current folder and with exactly these variables. A
 * command that cannot be executed says so on its stderr and exits with 126 or 127, as in a shell.
 * Close the process whatever the result. */
MUST_CHECK int exec_process_start(struct exec_process *process, const struct exec_command *command,
                                  const struct strlist *env, struct error *err);

/* Does nothing without a terminal. */
void exec_process_resize(const struct exec_process *process, struct exec_window window);

/* Closes the descriptors, which hangs up a terminal. */
void exec_process_close(struct exec_process *process);
