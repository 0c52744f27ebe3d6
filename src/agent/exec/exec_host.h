/* The process that serves one exec session; see wire/exec_messages.h. It is a fork of the runner,
 * and a subreaper that owns every process of the session. */
#pragma once

#include "agent/config.h"
#include "wire/exec_messages.h"

#define EXEC_HOST_NAME "drover-exec"

/* Joins the session, runs its command with the variables in `env`, and returns once all its
 * processes are gone. `signal_fd` is as for a runner. SIGTERM means that the attempt has ended,
 * and makes this return within about a second. */
void exec_host_serve(const struct agent_config *config, struct exec_session session,
                     struct strlist *env, int signal_fd);
