/* A runner's exec sessions, each of which has a child process; see exec_host.h. They exist only
 * while the attempt's command runs, so they are never taken for its leftovers, and are gone before
 * its files are collected. */
#pragma once

#include <sys/types.h>

#include "wire/message.h"

struct runner;

/* A zeroed struct refuses sessions. */
struct exec_sessions {
    /* How the command was started, as for task_command_start(). These are borrowed. */
    const struct assignment *assignment;
    const char *folder;
    const struct strlist *variables;

    pid_t *hosts;
    size_t count;
};

/* Starts a process that joins the session, or else tells the agent why not. */
void exec_sessions_open(struct runner *runner, struct exec_session session);

/* Call this for each child that the runner has reaped. */
void exec_sessions_reaped(struct runner *runner, pid_t pid);

/* Ends every session, waits for that, and refuses new ones. */
void exec_sessions_end(struct runner *runner);
